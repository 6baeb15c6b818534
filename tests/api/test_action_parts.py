"""Actions whose parts are vectors, are one for each other agent, or are discrete, in the four APIs."""

import numpy as np
import pytest
from gymnasium import spaces

import coopetition_gym as cg
from action_games import Mixed, Prisoners, PublicGoods, Vectors
from coopgym_core import Field, Positive, keyword, rule

FLAT = np.array([[10, 1, 2, 2, 0.25, 0.75], [20, 3, 4, 0, 0.25, 0.75], [30, 5, 6, 3, 0.25, 0.25]])
BY_PART = {"actions": FLAT[:, 0], "gifts": FLAT[:, 1:3], "message": FLAT[:, 3].astype(int), "efforts": FLAT[:, 4:]}
# The public good pays 50 − a + 40. Then come the gifts received less those given, the message and the efforts.
PAYOFFS = [80 + (4 + 5 - 3) + 20, 70 + (1 + 6 - 7), 60 + (2 + 3 - 11) - 10]


def started(env):
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("game", [Vectors, Mixed, Prisoners])
def test_it_passes_the_conformance_kit(game):
    cg.check(game)


def test_each_kind_of_action_has_its_own_kind_of_space():
    assert cg.make_parallel(Vectors).action_space("agent_0").high.tolist() == [50, 10, 10, 1, 1]
    assert cg.make_parallel(Prisoners).action_space("agent_0") == spaces.Discrete(2)
    assert cg.make_parallel(Mixed, discrete=5).action_space("agent_0") == spaces.MultiDiscrete([5, 5, 5, 4, 5, 5])
    mixed = cg.adapt("parallel", Mixed).action_space("agent_0")
    assert list(mixed.items()) == [
        ("actions", spaces.Box(-1, 1, (1,))),
        ("gifts", spaces.Box(-1, 1, (2,))),
        ("message", spaces.Discrete(4)),
        ("efforts", spaces.Box(-1, 1, (2,))),
    ]
    assert cg.make(Mixed).action_axes == ("actions", "gifts[0]", "gifts[1]", "message", "efforts[0]", "efforts[1]")


@pytest.mark.parametrize("by_part", [False, True])
def test_every_api_takes_a_flat_action_or_its_parts(by_part):
    joint = BY_PART if by_part else FLAT
    batch = {name: [part, part] for name, part in BY_PART.items()} if by_part else [FLAT, FLAT]
    own = [{name: part[i] for name, part in BY_PART.items()} for i in range(3)] if by_part else FLAT
    parallel, aec = started(cg.make_parallel(Mixed)), started(cg.make_aec(Mixed))
    for action in own:
        aec.step(action)
    assert started(cg.make(Mixed)).step(joint)[1] == pytest.approx(PAYOFFS)
    assert started(cg.make_vector(Mixed, 2)).step(batch)[1] == pytest.approx(np.array([PAYOFFS] * 2))
    assert list(parallel.step(dict(zip(parallel.agents, own, strict=True)))[1].values()) == pytest.approx(PAYOFFS)
    assert list(aec.rewards.values()) == pytest.approx(PAYOFFS)


def test_a_part_for_each_pair_is_in_the_order_of_the_local_view():
    env = started(cg.make(Mixed, observation="local"))
    seen = env.step(FLAT)[0][:, env.batch.view.parts["gifts"]]
    assert seen.tolist() == [[0, 1, 2], [0, 3, 4], [0, 5, 6]]


def test_normalising_leaves_levels_alone():
    actions = 2 * FLAT / [50, 10, 10, 1, 1, 1] - 1
    actions[:, 3] = FLAT[:, 3]
    assert started(cg.make(Mixed, normalize=True)).step(actions)[4]["true_rewards"] == pytest.approx(PAYOFFS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"message": [0, 4, 0]}, "'message'.*from 0 to 3"),
        ({"message": [0, 1.5, 0]}, "'message'.*from 0 to 3"),
        ({"gifts": [1, 2, 3]}, r"'gifts' in shape \(3, 2\)"),
        ({"efforts": "much"}, "'efforts' must be numbers"),
        ({"efforts": np.full((3, 2), np.nan)}, "finite"),
        ({"fines": 0}, "the parts actions, gifts, message, efforts"),
    ],
)
def test_a_bad_part_is_named(change, cause):
    with pytest.raises(cg.InputError, match=cause):
        started(cg.make(Mixed)).step(BY_PART | change)


def test_noise_leaves_alone_the_part_that_asks_for_that():
    games = started(cg.make_vector(Mixed, 200, action_noise=0.5, observation_noise=0.5))
    seen, parts = games.step([FLAT] * 200)[0][:, 0], games.batch.view.parts
    assert (seen[:, parts["message"]] == [2, 0, 3]).all()
    assert seen[:, parts["efforts"]].std(axis=0).min() > 0.2
    records = games.batch.games.snapshot()
    assert (records["gifts"].std(axis=0) > 1).tolist() == (~np.eye(3, dtype=bool)).tolist()


def test_a_noisy_discrete_action_stays_on_its_levels():
    games = started(cg.make_vector(Prisoners, 2000, action_noise=0.5))
    games.step(np.ones((2000, 2)))
    played = games.state()[:, :2]
    assert set(played.ravel()) == {0, 1}
    assert played.mean() == pytest.approx(0.841, abs=0.02)  # A draw must be a deviation below its mean to flip it.


def test_scripted_policies_play_levels():
    actions = cg.run(Prisoners, ["tit-for-tat", "constant:0.2"], max_steps=3).series["actions"]
    assert actions[1:].tolist() == [[1, 0], [0, 0], [0, 0]]
    words = cg.run(Mixed, "random", max_steps=1000).series["message"][1:].astype(int)
    assert np.bincount(words.ravel()) / words.size == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        (Field("vote", "", low=0, high=1, action=True), 'per "agent" or per "pair"'),
        (Field("vote", "", "agent", action=True, levels=1), "2 to 1,000,000"),
        (Field("vote", "", "agent", levels=3), "must be an action"),
    ],
)
def test_a_part_that_nobody_could_choose_is_refused(field, cause):
    class Voting(PublicGoods):
        rules = PublicGoods.rules_with(rule(field)(lambda game: None), after="payoffs")

    with pytest.raises(cg.PluginError, match=cause):
        cg.make(Voting)


def test_per_game_cannot_vary_the_range_of_a_part():
    class Tipping(PublicGoods):
        fields = [Field("tip", "What an agent adds.", "agent", low=0, high=lambda p: p.most, action=True)]
        most: Positive = keyword("The largest tip.", 5)

    assert cg.make_vector(Tipping, 2, per_game={"multiplier": [1, 2]}).single_action_space.high[0, 1] == 5
    with pytest.raises(cg.InputError, match="changes the range of the action's part tip"):
        cg.make_vector(Tipping, 2, per_game={"most": [1, 10]})
