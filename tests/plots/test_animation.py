from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageSequence

import coopetition_gym as cg


def coloured_pixels(path):
    """For each frame, where the agents' lines are. Everything else in the picture is grey."""
    with Image.open(path) as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    return [np.ptp(frame, axis=2) > 60 for frame in frames]


def test_a_gif_shows_the_lines_growing_round_by_round(coopgym):
    players = ("--policy", "tit-for-tat", "--policy", "random")
    coopgym("run", "SLCD-v0", *players, "--set", "max_steps=6", "--plot", "episode.gif")
    frames = coloured_pixels("episode.gif")
    assert len(frames) == 7
    for earlier, later in pairwise(frames):
        assert later[earlier].all()
        assert later.sum() > earlier.sum()


def test_a_long_episode_skips_rounds_and_overwrites_nothing(tmp_path):
    episode = cg.run("SLCD-v0", "constant:0.6", max_steps=1000)
    episode.save_plot(tmp_path / "episode.GIF")
    with Image.open(tmp_path / "episode.GIF") as gif:
        assert gif.n_frames == 101
    with pytest.raises(cg.InputError, match="already exists"):
        episode.save_plot(tmp_path / "episode.GIF")
