# A trial for each kind of reward. Each ends as a run folder of its own.
reward-type-grid:
  env: "coopgym_rllib:rllib/TrustDilemma-v0"
  run: PPO
  stop:
    num_env_steps_sampled_lifetime: 60000
  config:
    env_config:
      reward_type: {grid_search: [private, integrated, cooperative]}
      bootstrap: false
    multiagent:
      policies: [agent_0, agent_1]
      policy_mapping_fn: {type: coopgym_rllib.policies.PerAgent}
    callbacks: coopgym_rllib.metrics.CoopetitionMetrics
    seed: 0
    num_env_runners: 0
    num_envs_per_env_runner: 20
    gamma: 0.9
    lambda: 0.5
    lr: [[0, 0.002], [60000, 0.0002]]
    train_batch_size_per_learner: 1000
    minibatch_size: 250
    num_epochs: 6
    use_kl_loss: false
    model_config:
      fcnet_hiddens: [64, 64]
      vf_share_layers: false
