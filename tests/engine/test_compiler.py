"""The compiled code is never stale, and its cache survives what happens to caches."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
import coopgym_core
from coopgym_core import RuleEnvironment, rule
from coopgym_core.cache import read_entry
from coopgym_engine import kernels
from coopgym_engine.tracing import Trace
from playing import episode

GAME = """
import numpy as np
import helpers
from coopgym_core import Frame, RuleEnvironment, View, rule

@rule()
def pay(game):
    game.rewards[0] = helpers.bonus() + {own}

class Game(RuleEnvironment):
    id, rules = "Game-v0", [pay]

description = Game().describe()
games, frame = Game().build(description, 1), Frame(View(description, None), 1)
games.step(np.zeros((1, 2, 1)), frame)
print(frame.rewards[0, 0])
"""
HELPERS = "RATE = {rate}\ndef inner():\n    return {inner} * RATE\ndef bonus():\n    return inner()\n"
PLAY = """
import coopetition_gym as cg
env = cg.make({!r})
env.reset(seed=0)
print(sum(env.step(0.7 * env.endowments)[1].sum() for _ in range(5)))
"""


def expected(env_id):
    return pytest.approx(episode(env_id, 0.7 * cg.make(env_id).endowments, max_steps=5)[0].sum())


@pytest.fixture
def cached(python, tmp_path):
    return lambda program: float(
        python(program, COOPGYM_CACHE_DIR=tmp_path / "cache", PYTHONDONTWRITEBYTECODE=1).stdout
    )


@pytest.mark.slow
def test_an_edit_of_a_rule_a_helper_or_a_constant_is_noticed(cached, tmp_path):
    def paid(own=1, inner=10, rate=1):
        (tmp_path / "helpers.py").write_text(HELPERS.format(inner=inner, rate=rate))
        return cached(GAME.format(own=own))

    assert paid() == 11
    files = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/kernels/*")}
    assert paid() == 11
    assert files == {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/kernels/*")} != {}
    assert [paid(own=2), paid(inner=20), paid(rate=3)] == [12, 21, 31]


def test_a_helper_that_is_redefined_in_a_running_process_is_noticed(register):
    scope = {"__name__": "notebook"}
    exec("def pay(game): game.rewards[0] = bonus()", scope)

    class Notebook(RuleEnvironment):
        id, rules = "Notebook-v0", [rule()(scope["pay"])]

    for amount in (1, 2):
        exec(f"def bonus(): return {amount}", scope)
        assert episode(register(Notebook), [0, 0], max_steps=1)[0][0] == amount


@pytest.mark.slow
def test_a_rule_may_allocate_arrays(register):
    @rule()
    def pay_by_rank(game):
        game.rewards[:] = np.argsort(np.argsort(game.actions * 2))

    class Ranked(RuleEnvironment):
        id, rules = "Ranked-v0", [pay_by_rank]

    assert episode(register(Ranked), [9, 3], max_steps=4)[0].tolist() == [4, 0]


@pytest.mark.slow
def test_a_damaged_cache_file_is_rebuilt(cached, tmp_path, monkeypatch):
    (tmp_path / "helpers.py").write_text(HELPERS.format(inner=10, rate=1))
    cached(GAME.format(own=1))
    (path,) = tmp_path.glob("cache/kernels/*")
    whole = path.read_bytes()
    monkeypatch.setenv("COOPGYM_CACHE_DIR", str(tmp_path / "cache"))
    for damaged in (whole[: len(whole) // 2], whole[:4096] + bytes(4096) + whole[8192:]):
        path.write_bytes(damaged)
        assert cached(GAME.format(own=1)) == 11
        assert read_entry(f"kernels/{path.name}")


@pytest.mark.slow
def test_an_edit_of_a_vectorized_helper_is_noticed(cached, tmp_path):
    helpers = "import numba\n@numba.vectorize\ndef inner(x): return {} * x\ndef bonus(): return inner(1.0)"
    for rate in (10, 20):
        (tmp_path / "helpers.py").write_text(helpers.format(rate))
        assert cached(GAME.format(own=1)) == rate + 1


@pytest.mark.slow
def test_another_checkout_shares_the_cache_but_another_cpu_does_not(python, tmp_path):
    def entries(**variables):
        python(PLAY.format("SLCD-v0"), COOPGYM_CACHE_DIR=tmp_path / "cache", **variables)
        return set(tmp_path.glob("cache/kernels/*"))

    first = entries()
    shutil.copytree(Path(coopgym_core.__file__).parent, tmp_path / "coopgym_core", copy_function=shutil.copy)
    assert entries() == first != set()
    assert len(entries(NUMBA_CPU_FEATURES="")) == 2 * len(first)


@pytest.mark.parametrize(
    ("imports", "draw"),
    [
        ("from numpy.random import normal", "normal()"),
        ("import numpy as np", "np.random.rand()"),
        ("import random", "random.gauss(0, 1)"),
        ("from random import random as coin", "coin()"),
    ],
)
def test_a_rule_that_ignores_the_seed_is_refused(register, imports, draw):
    scope = {"__name__": "notebook"}
    exec(f"{imports}\ndef luck(): return {draw}\ndef pay(game): game.rewards[0] = luck()", scope)

    class Unseeded(RuleEnvironment):
        id, rules = "Unseeded-v0", [rule()(scope["pay"])]

    with pytest.raises(coopgym_core.PluginError, match=r"the rule pay draws .* ignore the game's seed"):
        episode(register(Unseeded), [0, 0])


@pytest.mark.slow
def test_four_cold_processes_share_a_cache(cached):
    ids = cg.list_environments(agents=2)[:3]
    ids.append(ids[0])
    for _ in ("cold", "warm"):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(cached, map(PLAY.format, ids))) == list(map(expected, ids))


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(python, tmp_path):
    (tmp_path / "cache").touch()  # A file in the folder's place stops even root.
    assert float(python(PLAY.format("SLCD-v0"), COOPGYM_CACHE_DIR=tmp_path / "cache").stdout) == expected("SLCD-v0")


@pytest.mark.slow
def test_every_environment_plays_the_same_uncompiled(python):
    ids = [env_id for env_id in cg.list_environments() if len(cg.describe(env_id)["actions"]) == 1]
    done = python("".join(map(PLAY.format, ids)), NUMBA_DISABLE_JIT=1, PYTHONWARNINGS="error::RuntimeWarning")
    assert list(map(float, done.stdout.split())) == list(map(expected, ids))


@pytest.mark.slow
def test_cached_rules_load_without_the_module_that_defined_them(python, tmp_path):
    program = """
        import coopetition_gym.analysis.episodes as episodes
        from coopgym_core import RuleEnvironment, rule

        scope = {"__name__": "gone"}
        exec("def pay(game): game.rewards[0] = 7", scope)

        class Dynamic(RuleEnvironment):
            id, rules = "Dynamic-v0", [rule()(scope["pay"])]

        print(episodes.play(Dynamic.configure(max_steps=1), episodes.episode_seeds(1), {}).returns[0, 0])
    """
    assert [python(program, COOPGYM_CACHE_DIR=tmp_path / "cache").stdout for _ in range(2)] == ["7.0\n"] * 2


def test_the_engine_has_nothing_that_keeps_a_kernel_out_of_the_cache():
    assert Trace([kernels.run_games, kernels.copy_records, kernels.add_noise]).opaque == []
