"""Games that are stepped side by side play as they do alone, whatever their rules use."""

import math

import numba
import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_core import Field, Frame, InputError, RuleEnvironment, View, environment_class, rule
from coopgym_core.state.record import as_rows
from coopgym_engine import elementary, numba_internals

GAMES = 43  # Two whole blocks, and one with a tile and a remainder.
SEEDS = np.arange(GAMES, dtype=np.uint64)


def started(environment, seeds=SEEDS, normalize=False):
    games = environment.make_games(len(seeds))
    frame = Frame(View(games.description, "local", normalize=normalize, report=["payoffs"]), len(seeds))
    games.reset(np.ones(len(seeds), bool), seeds, frame)
    return games, frame


def random_actions(description, rounds):
    high = description.per_axis("high")
    return np.random.default_rng(0).uniform(-0.1, 1.1, (rounds, GAMES, *high.shape)) * high


def contents(frame):
    return [frame.observations, frame.rewards, frame.numbers.T]


@pytest.mark.parametrize("env_id", cg.list_environments())
def test_a_batch_equals_its_single_games_to_the_last_bit(env_id):
    environment = environment_class(env_id).configure()
    actions, restarted = random_actions(environment.describe(), 6), (SEEDS % 5 == 0) | (SEEDS > 20)

    def play(chosen):
        games, frame = started(environment, SEEDS[chosen], normalize=True)
        for number, each in enumerate(actions):
            games.step(each[chosen], frame)
            if number == 2:
                games.reset(restarted[chosen], SEEDS[chosen] + np.uint64(100), frame)
        return [*contents(frame), as_rows(games.snapshot()).view(np.uint64)]

    together = play(slice(None))
    for game in (0, 7, 17, 24, 39, 42):
        np.testing.assert_equal(play([game]), [part[[game]] for part in together])


@pytest.mark.parametrize("env_id", [*cg.list_environments(), *cg.list_environments(namespace="published")])
def test_every_small_built_in_game_gets_wide_blocks(env_id):
    """A rule that does not compile for them falls back to one game at a time, which is several times slower."""
    games = environment_class(env_id).configure().make_games(1)
    assert games._batch.blocks.shape[2] == (1 if "Apache" in env_id else 16)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("env_id", ["ReputationMarket-v0", "ApacheProject-v0"])
def test_every_way_of_reading_a_batch_agrees(env_id, normalize):
    environment = environment_class(env_id).configure()
    games, frame = started(environment, normalize=normalize)
    games.step(random_actions(games.description, 1)[0], frame)
    records, filled, observed = games.snapshot(), Frame(frame.view, GAMES), Frame(frame.view, GAMES)
    filled.fill(records)
    np.testing.assert_equal(contents(filled), contents(frame))

    other = environment.make_games(GAMES)
    other.restore(records)
    assert other.snapshot().tobytes() == records.tobytes()
    other.restore(records[5:6])
    other.observe(observed)
    np.testing.assert_equal(contents(observed), [part[[5] * GAMES] for part in contents(frame)])

    mask = (SEEDS == 3) | (SEEDS > 6) & (SEEDS != 36)
    some = Frame(frame.view, mask.sum())
    some.games = mask
    games.observe(some)
    np.testing.assert_equal(contents(some), [part[mask] for part in contents(frame)])


def test_sizes_that_the_kernels_would_overrun_are_refused():
    environment = environment_class("SLCD-v0").configure()
    games, frame = started(environment)
    small, masked = Frame(frame.view, 2), Frame(frame.view, 2)
    masked.games = SEEDS < 3
    for misuse in (
        lambda: games.step(np.zeros((GAMES, 2, 1)), small),
        lambda: games.reset(np.ones(GAMES, bool), SEEDS, small),
        lambda: games.observe(small),
        lambda: games.observe(masked),
        lambda: games.restore(games.snapshot()[:2]),
        lambda: environment.make_games(3, environment.describe({"gamma": [0.1, 0.2]})),
        lambda: Frame(frame.view, GAMES, np.empty((GAMES, 1), np.float32)),
    ):
        with pytest.raises(InputError):
            misuse()


@pytest.mark.parametrize("name", ["log", "exp", "tanh"])
def test_the_inline_functions_agree_with_the_library(name):
    rng = np.random.default_rng(0)
    edges = [0.0, 5e-324, 1e-310, 1e-300, 1e-12, 1.0, 709.7, 709.8, 745.0, 746.0, 1e18, 1.79e308, np.inf, np.nan]
    sizes = np.concatenate(
        [edges, rng.uniform(0, 25, 2000), rng.normal(1, 0.01, 500), 10 ** rng.uniform(-300, 300, 500)]
    )
    points = np.concatenate([sizes, -sizes])
    with np.errstate(all="ignore"):
        ours, expected = np.array([getattr(elementary, name)(x) for x in points]), getattr(np, name)(points)
    np.testing.assert_allclose(ours, expected, rtol=1e-15, atol=5e-324)
    assert (np.signbit(ours) == np.signbit(expected))[~np.isnan(expected)].all()


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def doubled(values):
    for value in values:
        yield 2 * value


def scaled(value, factor=2.0, shift=0.0):
    return value * factor + shift


def with_arrays_and_helpers(game):
    game.grid[1, :] = game.actions[::-1]
    game.rewards[:] = np.sort(game.actions) + game.grid.sum(axis=0) + np.log(1 + game.actions)
    game.rewards[0] += scaled(game.grid[int(game.actions[0] > 50), 0], shift=1.0) + (-2.0) ** game.step
    game.rewards[1] += math.log(3) + math.exp(-1) + math.tanh(len(game.actions)) + math.sqrt(math.pi)


def with_recursion_and_a_generator(game):
    game.rewards[0] = factorial(int(game.actions[0]) % 6)
    for value in doubled(game.actions):
        game.rewards[1] += value


def with_fields_by_name(game):
    game["rewards"][0] = game["actions"][1]


def with_a_whole_array_assigned(game):
    game.rewards = game.actions


def with_a_reshaped_field(game):
    game.grid.reshape(4)[3] = game.actions[0]
    game.rewards[0] = game.grid[1, 1]


def with_a_flattened_field(game):
    game.grid.ravel()[3] = game.actions[0]
    game.rewards[0] = game.grid[1, 1]


def game_of(function):
    class Game(RuleEnvironment):
        rules = [rule(Field("grid", "Room to work in.", "pair"))(function)]

    return Game.configure()


@pytest.mark.slow
@pytest.mark.parametrize("function", [value for name, value in globals().items() if name.startswith("with_")])
def test_a_rule_does_what_it_does_in_plain_python(function):
    games, frame = started(game_of(function))
    actions, records = random_actions(games.description, 1)[0].clip(0, 100), games.snapshot()
    games.step(actions, frame)
    records["actions"], records["step"] = actions[..., 0], 1
    for record in records:
        function(record)
    assert records["rewards"].any()
    assert frame.rewards == pytest.approx(records["rewards"], rel=1e-14)


@pytest.mark.slow
def test_a_rule_can_print_and_raise_and_has_its_indices_checked(capfd):
    def complain(game):
        if game.actions[0] == 1:
            print("seen", game.step)
        if game.actions[0] == 2:
            raise ValueError("too little")
        game.rewards[int(game.actions[1])] = 1

    games, frame = started(game_of(complain), SEEDS[:1])
    games.step(np.array([[[1.0], [0.0]]]), frame)
    assert capfd.readouterr() == ("seen 1.0\n", "")
    with pytest.raises(ValueError, match="too little"):
        games.step(np.array([[[2.0], [0.0]]]), frame)
    with pytest.raises(IndexError):
        games.step(np.array([[[0.0], [2.0]]]), frame)


@pytest.mark.slow
def test_loops_over_agents_are_vectorised_across_games_and_other_code_compiles_as_before(monkeypatch, tmp_path):
    def share_out(game):
        for i in range(len(game.actions)):
            for j in range(len(game.actions)):
                game.rewards[i] += math.sqrt(game.trust[i, j]) * math.log(1 + game.actions[j])

    def users_own():
        dispatcher = numba.njit("float64(float64[::1])")(lambda values: math.log(values.sum()))
        return dispatcher.inspect_llvm(dispatcher.signatures[0])

    before, kernels = users_own(), []
    monkeypatch.setenv("COOPGYM_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba_internals, "dump", kernels.append)
    game_of(share_out).make_games(1)
    (code,) = kernels[0].inspect_llvm().values()
    assert "fdiv <" in code  # The division within `log`.
    after = users_own()
    assert "@llvm.log.f64" in after
    assert after.count("\n") == before.count("\n")
