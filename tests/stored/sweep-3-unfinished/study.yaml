environments: SLCD-v0
parameters: {max_steps: 5}
seeds: [0, 1]
trainers: train.py
policies: run
scorecard: brief
