"""Seated policies are asked only about their own games, and may hold any object."""

import numpy as np
import pytest
import torch

import coopetition_gym as cg
from coopetition_gym.batch.seating import Placement, Seating
from coopgym_core import Frame, Policy, View, environment_class


class Counter(Policy):
    """Invests the number of rounds that it has played in this episode, plus an offset."""

    def __init__(self, offset=0):
        self.offset, self.decisions = offset, 0

    def choose(self, seat):
        self.decisions += seat.playing.size
        played = seat.memory("played")
        played += 1
        return played + self.offset


def test_each_policy_of_a_pool_is_asked_only_about_its_own_games():
    pool = [Counter(40), Counter(60), Counter(80)]
    games = cg.make_vector("SLCD-v0", 30, partners=pool, max_steps=4)
    games.reset(seed=0)
    seen = np.array([games.step(np.full((30, 1), 50.0))[4]["final_obs"][:, 0, 1] for _ in range(12)])
    assert sum(policy.decisions for policy in pool) == 30 * 12
    offsets = seen.reshape(3, 4, 30) - np.arange(1, 5)[:, None]
    assert (offsets == offsets[:, :1]).all(), "A policy keeps its seat and its memory for a whole episode."
    assert set(offsets.ravel()) == {40, 60, 80}
    assert (offsets[0] != offsets[1]).any(), "Seats draw again for each episode."


def test_a_later_placement_takes_the_seat_and_finished_games_are_skipped():
    environment = environment_class("SLCD-v0").configure()
    host, guest, seeds = Counter(10), Counter(20), np.arange(4, dtype=np.uint64)
    placements = [Placement(host, [0, 1]), Placement(guest, [1], np.array([False, True, True, False]))]
    seating, games = Seating(placements, environment, environment.describe(), 4), environment.make_games(4)
    games.reset(np.ones(4, bool), seeds, Frame(View(environment.describe(), None), 4))
    seating.draw(seeds)
    actions = seating.act(games, alive=np.array([True, True, False, True]))
    assert actions[..., 0].tolist() == [[11, 11], [11, 21], [30, 30], [11, 11]]
    assert (host.decisions, guest.decisions) == (6, 1)


@pytest.mark.parametrize("name", ["best-response", "bayesian", "grim-trigger", "raise-the-stakes"])
def test_a_policy_plays_in_a_pool_as_it_does_alone(name):
    def partners_actions(partners):
        games = cg.make_vector("SynergySearch-v0", 12, partners=partners, max_steps=5)
        games.reset(seed=0)
        own = np.random.default_rng(0).uniform(30, 100, (10, 12, 1))
        return np.array([games.step(actions)[4]["final_obs"][:, 0, 1] for actions in own])

    alone, pooled = partners_actions(name), partners_actions([name, "constant:0.987"])
    its_own = ~np.isclose(pooled, 98.7)
    assert 0.2 < its_own.mean() < 0.8
    assert pooled[its_own] == pytest.approx(alone[its_own])


def test_a_policy_may_hold_a_torch_module():
    network = torch.nn.Linear(16, 1)
    torch.nn.init.zeros_(network.weight), torch.nn.init.constant_(network.bias, 60)

    class AsField(Policy):
        net: torch.nn.Module

        def choose(self, seat):
            return self.net(torch.as_tensor(seat.observations))

    class AsAttribute(Policy):
        def __init__(self, net):
            super().__init__()
            self.net = net

        choose = AsField.choose

    class InTheClass(Policy):
        net = network
        choose = AsField.choose

    for policy in (AsField(net=network), AsAttribute(network), InTheClass()):
        result = cg.evaluate("SLCD-v0", policy, brief=True, episodes=1, max_steps=3)
        assert (result["mean_action"], result["policies"]) == ([60, 60], [type(policy).__name__])


def test_a_policy_reads_its_own_last_reward():
    class Recorder(Policy):
        def choose(self, seat):
            seen.append(seat.last_rewards[0, 0])
            return 40 + len(seen)

    seen = []
    rewards = cg.run("PartnerHoldUp-v0", ["constant", Recorder()], max_steps=4).series["rewards"]
    assert seen == rewards[:-1, 1].tolist()


def test_an_action_of_the_wrong_shape_names_the_policy():
    class Clumsy(Policy):
        def choose(self, seat):
            return np.zeros(5)

    with pytest.raises(cg.InputError, match=r"Clumsy chose shape \[5\]"):
        cg.run("SLCD-v0", Clumsy())


def test_roles_group_the_agents_that_are_alike():
    assert environment_class("PlatformEcosystem-v0").configure().describe().roles == [[0], [1, 2, 3, 4]]
    assert environment_class("PublicGoods-v0").configure(endowments=[9, 5, 9, 5, 5]).describe().roles == [
        [0, 2],
        [1, 3, 4],
    ]
    assert environment_class("TrustDilemma-v0").configure(interdependence=[[0, 0.1], [0.2, 0]]).describe().roles == [
        [0],
        [1],
    ]


def test_a_batch_goes_on_from_its_state_dict():
    options = {"partners": ["grim-trigger", "best-response"], "shaping": "inequity-aversion", "history": 2}
    options |= {"centre_rewards": {"discount": 0.9}, "normalize": True, "max_steps": 6}
    first, second = (cg.make_vector("SynergySearch-v0", 8, **options) for _ in range(2))
    actions = np.random.default_rng(0).uniform(-0.5, 1, (12, 8, 1))
    first.reset(seed=3)
    for action in actions[:4]:
        observations = first.step(action)[0]
    assert np.array_equal(second.load_state_dict(first.state_dict()), observations)
    for action in actions[4:]:
        np.testing.assert_equal(first.step(action), second.step(action))
