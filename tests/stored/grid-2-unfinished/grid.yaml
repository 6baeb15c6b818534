env: SLCD-v0
run: PPO
stop: {training_iteration: 2}
config:
  env_config: {max_steps: 5}
  lr: {grid_search: [0.001, 0.002, 0.003]}
  num_env_runners: 0
  train_batch_size_per_learner: 20
  minibatch_size: 20
  num_epochs: 1
  model_config: {fcnet_hiddens: [4]}
