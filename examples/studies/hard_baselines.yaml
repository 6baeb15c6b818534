# The baselines that `coopgym benchmark` shows. benchmarks/hard_baselines.py runs this study and packs its results.
name: Baselines on the hard suite
environments:
  [
    hard/TrustDilemma-v0, hard/PartnerHoldUp-v0, hard/PlatformEcosystem-v0, hard/CooperativeNegotiation-v0,
    hard/TeamProduction-v0, hard/PublicGoods-v0, hard/ReciprocalDilemma-v0, hard/IndirectReciprocity-v0,
  ]
seeds: [100, 101, 102, 103, 104]
policies:
  - {name: Cooperator, policy: cooperator}
  - {name: Free rider, policy: free-rider}
  - {name: Constant 50%, policy: "constant:0.5"}
  - {name: Tit for tat, policy: tit-for-tat}
  - {name: Strict reciprocator, policy: strict-reciprocator}
  - {name: Forgiving reciprocator, policy: forgiving-reciprocator}
trainers:
  - {name: Untrained, steps: 0}
  - {name: IPPO, algo: ippo}
  - {name: MAPPO, algo: mappo}
  - {name: Prosocial PPO, shaping: "prosocial:weight=0.5"}
  - {name: Inequity-averse PPO, shaping: inequity-aversion}
  - {name: SAC, algo: isac}
  - {name: Advantage Alignment, algo: aa}
  - {name: Evolution, trainer: evolve}
