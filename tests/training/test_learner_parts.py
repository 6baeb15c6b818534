"""The steps of the single-file learners, and their networks, each against an independent calculation."""

import copy

import numpy as np
import pytest
import torch

import coopetition_gym as cg
from action_games import Mixed, Prisoners
from coopgym_cleanrl import aa, ppo, sac
from coopgym_cleanrl.networks import Adam, StackedGRUCell, StackedMLP, Standardiser
from coopgym_core import Trainer

LEARNERS = {
    "ippo": (ppo.PPO, ppo.Options),
    "aa": (aa.AdvantageAlignment, aa.Options),
    "isac": (sac.SAC, sac.Options),
}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def untrained(tmp_path):
    """Makes a learner from a real job, and ends the job before it trains."""

    class Made(Exception):
        pass

    def make(algo, env_id="TrustDilemma-v0", params=None, **options):
        def stop_at_the_learner(job):
            learner, model = LEARNERS[algo]
            raise Made(learner(job, job.configure(model)))

        trainer = Trainer("untrained", stop_at_the_learner, algorithms=(algo,))
        with pytest.raises(Made) as made:
            cg.train(env_id, trainer, params=params, options={"num_games": 16} | options, out=tmp_path / "run")
        return made.value.args[0]

    return make


@pytest.mark.parametrize("algo", ["ippo", "isac"])
def test_a_learner_is_paid_centred_rewards_and_is_charged_for_a_collapse(untrained, algo):
    learner = untrained(algo, params={"collapse_threshold": 0.45, "max_steps": 1000}, initial_noise=0.5)
    with torch.no_grad():
        rounds = [learner.collect(std=0.5)] if algo == "ippo" else [learner.play_round() for _ in range(16)]
    rewards = torch.cat([each.rewards for each in rounds])
    collapsed = torch.cat([each.continues for each in rounds]).expand_as(rewards) == 0
    assert rewards[~collapsed].mean().abs() < 0.5
    assert rewards[collapsed].max() < -5


@pytest.mark.parametrize("algo", ["ippo", "isac"])
def test_a_learners_games_are_staggered(untrained, algo):
    games = untrained(algo, "TeamProduction-v0", {"max_steps": 16}).games
    assert len(set(games.step(games.action_space.high)[-1]["step"])) == 16


def test_advantages_are_sums_of_td_errors_within_an_episode(untrained):
    learner = untrained("ippo", params={"max_steps": 5}, discount=0.9, gae_lambda=1)
    with torch.no_grad():
        rollout = learner.collect(std=0.1)
        _, returns = learner.estimate_advantages(rollout)
        expected = learner.critic(learner.critic_inputs())
    for t in reversed(range(len(returns))):
        expected = rollout.rewards[t] + 0.9 * rollout.continues[t] * expected
        torch.testing.assert_close(returns[t], expected)


def test_a_recurrent_actor_replays_a_rollout_as_it_played_it(untrained):
    learner = untrained("ippo", params={"max_steps": 5}, recurrent=True)
    with torch.no_grad():
        learner.actor.mlp.output_layer.weight *= 30
        learner.collect(std=0)
        rollout = learner.collect(std=0)
        replayed = learner.actor.replay(rollout.observations, rollout.memory[0], rollout.continues)
    torch.testing.assert_close(replayed, rollout.actions)
    starts = rollout.continues[:-1] == 0
    assert not rollout.memory[1:][starts].any()
    assert rollout.memory[1:][~starts].any(dim=-1).all()


def test_alignment_multiplies_own_earlier_advantages_by_the_others_present_ones(untrained):
    learner = untrained("aa", "TeamProduction-v0", alignment=2, alignment_decay=0.5)
    advantages, continues = torch.randn(6, 16, 4), torch.ones(6, 16, 4)
    continues[3] = 0
    learner.align(advantages[:2], continues[:2])
    aligned = learner.align(advantages[2:], continues[2:])

    episode_starts = {2: 0, 3: 0, 4: 4, 5: 4}
    products = torch.zeros(6, 16, 4)
    for t, start in episode_starts.items():
        for earlier in range(start, t):
            others = advantages[t] @ (1 - torch.eye(4))
            products[t] += 0.5 ** (t - earlier) * advantages[earlier] * others
    expected = ppo.standardised(advantages[2:] + 2 * 3**0.5 * ppo.standardised(products[2:]))
    torch.testing.assert_close(aligned, expected)


def test_only_the_seats_that_do_not_learn_lapse(untrained):
    learner = untrained("aa", lapsing_partners=0.5)
    with torch.no_grad():
        strays = learner.collect(std=0).actions[..., 0].abs() > 0.2
    assert (~learner.learning).sum(dim=1).tolist() == [1] * 8 + [0] * 8
    assert not strays[:, learner.learning].any()
    assert 0.05 < strays[:, ~learner.learning].float().mean() < 0.5


def test_a_lapse_holds_any_discrete_level(untrained):
    learner = untrained("aa", Prisoners, lapsing_partners=1, initial_action=1, num_games=256)
    with torch.no_grad():
        defects = learner.collect(std=0).actions[-1, ..., 0][learner.lapsing_seats] == 1
    in_lapse, holds_defection = learner.in_lapse[:, 0], learner.lapse_actions[:, 0] < 0
    assert torch.equal(defects[in_lapse], holds_defection[in_lapse])
    assert 0.3 < defects[in_lapse].float().mean() < 0.7
    assert defects[~in_lapse].float().mean() < 0.05


def test_the_log_probabilities_of_mixed_actions_are_torchs(untrained):
    learner = untrained("ippo", Mixed)
    with torch.no_grad():
        learner.actor.mlp.output_layer.weight *= 100
        rollout = learner.collect(std=0.5)
        outputs, _ = learner.actor(rollout.observations, rollout.memory)
    continuous, message = [0, 1, 2, 7, 8], slice(3, 7)
    normal = torch.distributions.Normal(outputs[..., continuous], 0.5)
    of_amounts = (normal.log_prob(rollout.actions[..., continuous]) - normal.log_prob(normal.mean)).sum(-1)
    of_words = torch.distributions.OneHotCategorical(logits=outputs[..., message]).log_prob(
        rollout.actions[..., message]
    )
    torch.testing.assert_close(rollout.log_probs, of_amounts + of_words, atol=1e-4, rtol=0)


def test_the_replay_buffer_keeps_the_latest_rounds_whole():
    def transitions(number):
        return sac.Transitions(*(torch.full((2, 3, width), number + width / 10) for width in range(8)))

    buffer = sac.ReplayBuffer(transitions(0), most_rows=5)
    for number in (1, 2):
        buffer.add(transitions(number))
    batch = buffer.sample(50, torch.Generator().manual_seed(0))
    assert set(batch.states.floor().flatten().tolist()) == {1, 2}
    torch.testing.assert_close(batch.next_states[..., :1], batch.states + 0.6)


def test_a_stacked_gru_equals_torchs_for_each_agent():
    stacked, inputs, memory = StackedGRUCell(2, 5, 3), torch.randn(7, 2, 5), torch.randn(7, 2, 3)
    cell = torch.nn.GRUCell(5, 3, bias=False)
    for agent in range(2):
        weights = {"weight_ih": stacked.from_inputs.weight[agent], "weight_hh": stacked.from_memory.weight[agent]}
        cell.load_state_dict(weights)
        torch.testing.assert_close(stacked(inputs, memory)[:, agent], cell(inputs[:, agent], memory[:, agent]))


@pytest.mark.parametrize("networks", [1, 3])
def test_stored_arrays_act_as_the_network_does_behind_its_standardiser(networks):
    inputs = 0.3 * torch.randn(20, 3, 5) + torch.rand(3, 5)
    standardiser, mlp = Standardiser(networks, inputs), StackedMLP(networks, [5, 8, 8, 2], output_gain=0.2)
    stored = cg.Networks(*mlp.as_arrays(standardiser), activation="relu")
    expected = mlp(standardiser(inputs)).clamp(-1, 1).detach()
    np.testing.assert_allclose(stored.actions(inputs.numpy(), range(3), axes=2), expected, atol=1e-5)


@pytest.mark.slow
def test_our_adam_takes_the_steps_of_torchs():
    ours, inputs = StackedMLP(2, [5, 8, 1], output_gain=1), torch.randn(20, 2, 5)
    theirs = copy.deepcopy(ours)
    our_optimizer, their_optimizer = Adam(ours.parameters()), torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    for _ in range(3):
        our_optimizer.minimise(ours(inputs).square().mean(), learning_rate=0.01)
        their_optimizer.zero_grad()
        theirs(inputs).square().mean().backward()
        their_optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_one_agents_large_gradient_does_not_clip_anothers():
    weights = torch.zeros(2, 1, 1, requires_grad=True)
    optimizer = Adam([weights], max_grad_norm=0.5)
    optimizer.minimise(100 * weights[0].sum() + 0.2 * weights[1].sum(), learning_rate=0.01)
    first_moments = optimizer.state_dict()["exp_avgs"][0]
    assert (first_moments.flatten() / 0.1).tolist() == pytest.approx([0.5, 0.2])
