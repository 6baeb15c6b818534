name: The hard suite
baselines: true
environments:
- hard/TrustDilemma-v0
seeds:
- 0
trainers:
- name: v1
  trainer: ../train.py
