"""A second backend needs no change in the core. This one plays the rules as plain Python."""

from pathlib import Path

import numpy as np

from coopgym_core import Backend, hookimpl


class PythonGames:
    def __init__(self, rules, description, num_games):
        self.rules, self.description = rules, description
        self.initial = np.broadcast_to(description.initial_records(), num_games)
        self.records = self.initial.copy()

    def play(self, games, leave_out):
        for game in games:
            for each in self.rules:
                if each.when != leave_out:
                    each(self.records[game])

    def reset(self, mask, seeds, frame):
        self.records[mask] = self.initial[mask]
        self.records["random_state"][mask] = seeds[mask]
        self.play(np.flatnonzero(mask), leave_out="round")
        frame.fill(self.records, mask)

    def step(self, actions, frame):
        clipped = actions.clip(self.description.per_axis("low"), self.description.per_axis("high"))
        self.records.view(float).reshape(len(actions), -1)[:, self.description.action_positions] = clipped
        self.play(range(len(actions)), leave_out="reset")
        frame.fill(self.records)

    def observe(self, frame):
        frame.fill(self.records)

    def snapshot(self):
        return self.records.copy()

    def restore(self, records):
        self.records[:] = records


class PythonBackend(Backend):
    name = "python"

    def build(self, rules, description, num_games):
        return PythonGames(rules, description, num_games)


@hookimpl
def coopgym_backends():
    return [PythonBackend()]


def test_it_plays_the_same_episodes_without_the_engine(python, tmp_path):
    (tmp_path / "python_backend.py").write_text(Path(__file__).read_text())
    (info := tmp_path / "python_backend-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: python-backend\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[coopgym]\npython = python_backend\n")
    program = """
        import os, sys
        import coopetition_gym as cg
        from coopgym_core import environment_class

        class Game(environment_class("GiftExchange-v0")):
            backend = os.environ["BACKEND"]

        games = cg.make_vector(Game, 4, partners=["tit-for-tat", "random"], action_noise=0.1, observation_noise=0.1)
        games.reset(seed=0)
        print(*sum(games.step([[70]] * 4)[1] for _ in range(20)).ravel(), int("numba" in sys.modules))
    """
    *compiled, _ = map(float, python(program, BACKEND="numba").stdout.split())
    *plain, has_numba = map(float, python(program, BACKEND="python", COOPGYM_DISABLE_PLUGINS="engine").stdout.split())
    np.testing.assert_allclose(plain, compiled, rtol=1e-9)
    assert len(set(plain)) == 4
    assert not has_numba
