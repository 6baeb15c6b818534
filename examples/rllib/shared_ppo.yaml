# One PPO policy for all four members of a team.
shared-ppo:
  env: "coopgym_rllib:rllib/TeamProduction-v0"
  run: PPO
  stop:
    num_env_steps_sampled_lifetime: 30000
  config:
    env_config:
      reward_type: cooperative
      bootstrap: false
    multiagent:
      policies: [shared]
      policy_mapping_fn: {type: coopgym_rllib.policies.Shared}
    callbacks: coopgym_rllib.metrics.CoopetitionMetrics
    seed: 0
    num_env_runners: 0
    num_envs_per_env_runner: 20
    gamma: 0.9
    lambda: 0.5
    lr: [[0, 0.002], [30000, 0.0002]]
    train_batch_size_per_learner: 1000
    minibatch_size: 250
    num_epochs: 6
    use_kl_loss: false
    model_config:
      fcnet_hiddens: [64, 64]
      vf_share_layers: false
