# A DQN for each agent, which chooses among 11 levels of investment.
dqn:
  env: "coopgym_rllib:rllib/TrustDilemma-v0"
  run: DQN
  stop:
    num_env_steps_sampled_lifetime: 40000
  config:
    env_config:
      discrete: 11
      bootstrap: false
    multiagent:
      policies: [agent_0, agent_1]
      policy_mapping_fn: {type: coopgym_rllib.policies.PerAgent}
    callbacks: coopgym_rllib.metrics.CoopetitionMetrics
    seed: 0
    num_env_runners: 0
    num_envs_per_env_runner: 20
    rollout_fragment_length: 2
    gamma: 0.9
    lr: 0.001
    train_batch_size_per_learner: 64
    epsilon: [[0, 1.0], [10000, 0.05]]
    replay_buffer_config:
      type: MultiAgentEpisodeReplayBuffer
      capacity: 50000
    model_config:
      fcnet_hiddens: [64, 64]
