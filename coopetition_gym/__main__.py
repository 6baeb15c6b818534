from coopetition_gym.cli import main

main()
