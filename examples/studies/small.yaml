# A first study, which takes about a minute.
name: Trust with and without a shared reward
environments: [TrustDilemma-v0]
parameters:
  max_steps: 20
reward_types: [private, cooperative]
seeds: [0, 1]
trainers:
  - {name: IPPO, algo: ippo, steps: 50000}
policies: [tit-for-tat]
