# A built-in learner, a recurrent learner from the file beside this one, and a scripted policy.
name: A learner of one's own
environments:
  - {id: TrustDilemma-v0, name: Short dilemma, parameters: {max_steps: 20}}
reward_types: [cooperative]
seeds: [0, 1]
trainers:
  - {name: IPPO, algo: ippo, steps: 50000}
  - {name: GRU, trainer: gru_reinforce.py, steps: 50000, options: {hidden: 8}}
policies:
  - {name: Tit for tat, policy: tit-for-tat}
