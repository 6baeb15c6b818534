import os

import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_engine import threads

ACROSS_PROCESSES = """
import multiprocessing, numpy as np, coopetition_gym as cg

def total(games):
    return games.step(np.full((20_000, 2), 60.0))[1].sum()

if __name__ == "__main__":
    games = cg.make_vector("SynergySearch-v0", 20_000)
    games.reset(seed=0)
    total(games)
    with multiprocessing.get_context({!r}).Pool(1) as pool:
        print(pool.apply_async(total, [games]).get(120) == total(games))
"""


def test_threads_change_no_result(monkeypatch):
    actions, outcomes = np.random.default_rng(0).uniform(0, 100, (12, 9001, 2)), []
    for count in (1, 3):
        monkeypatch.setattr(threads, "available", lambda count=count: count)
        games = cg.make_vector("SynergySearch-v0", 9001)
        games.reset(seed=0)
        outcomes.append([games.step(each) for each in actions])
    assert len(threads.divide(9001, 500)) == 4
    np.testing.assert_equal(*outcomes)


def test_small_batches_and_limited_workers_use_one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads.divide(10**6, 500) == (0, 10**6)
    monkeypatch.setattr(threads, "available", lambda: 64)
    assert threads.divide(512, 500) == (0, 512)
    assert threads.divide(1, 10**8) == (0, 1)


def test_an_error_on_another_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.run(lambda first, last: 1 / (first - 5), (), (0, 5, 10))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_steps_a_threaded_batch(python, tmp_path, method):
    (tmp_path / "program.py").write_text(ACROSS_PROCESSES.format(method))
    done = python("import runpy; runpy.run_path('program.py', run_name='__main__')", OMP_NUM_THREADS=os.cpu_count())
    assert done.stdout == "True\n"
