environments: hard/TrustDilemma-v0
parameters: {max_steps: 5}
seeds: [0, 1, 2]
trainers: train.py
policies: [evolved, cooperator]
held_out: [tit-for-tat]
scorecard: brief
