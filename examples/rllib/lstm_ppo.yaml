# A recurrent PPO policy for each agent, in a game with noise. The run stores it as ONNX.
lstm-ppo:
  env: "coopgym_rllib:rllib/hard.TrustDilemma-v0"
  run: PPO
  stop:
    num_env_steps_sampled_lifetime: 60000
  config:
    env_config:
      centre_rewards: true
      stagger: true
    num_env_runners: 0
    num_envs_per_env_runner: 20
    gamma: 0.9
    lambda: 0.95
    lr: [[0, 0.002], [60000, 0.0002]]
    train_batch_size_per_learner: 1000
    minibatch_size: 250
    num_epochs: 4
    use_kl_loss: false
    model_config:
      fcnet_hiddens: [32]
      use_lstm: true
      lstm_cell_size: 32
      max_seq_len: 10
