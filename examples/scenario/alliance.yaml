format_version: 1
description: An invented alliance in which a car maker, a cell maker and a recycler develop batteries.
base: PlatformEcosystem-v0
agents: [Aurora Motors, Célula Energía, Nordkreis]
parameters:
  endowments:
    Aurora Motors: 150
    Célula Energía: 90
    Nordkreis: 60
  alpha: [0.45, 0.35, 0.2]
  gamma: 0.8
  initial_trust: 0.55
  max_steps: 40
dependencies: dependencies.csv
