"""Turns a figure of lines over rounds into a GIF, in which the lines grow round by round."""

import io
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from coopetition_gym.files.storage import refuse_existing, write_file
from coopetition_gym.plots.fonts import prepare_text

MOST_FRAMES = 100
"""A longer episode advances by several rounds in each frame."""
FRAME_MILLISECONDS = 80
LAST_FRAME_MILLISECONDS = 2500


def save_animation(figure: Figure, rounds: int, path: Path) -> None:
    refuse_existing(path)
    figure.set_dpi(90)
    prepare_text(figure)
    canvas = FigureCanvasAgg(figure)
    panels = figure.get_axes()

    # Drawing is slow, so the figure is drawn only twice: with its lines and without them.
    canvas.draw()
    with_lines = np.array(canvas.buffer_rgba())
    figure.set_layout_engine("none")
    for panel in panels:
        for line in panel.lines:
            line.set_visible(False)
    canvas.draw()
    without_lines = np.array(canvas.buffer_rgba())

    # One palette for all frames keeps the colours from flickering.
    width, height = canvas.get_width_height()
    both = Image.fromarray(np.vstack([with_lines, without_lines])[..., :3]).quantize(method=Image.Quantize.MAXCOVERAGE)
    finished, empty = both.crop((0, 0, width, height)), both.crop((0, height, width, 2 * height))

    # Each frame uncovers the finished panels from the left, up to its round.
    frames = []
    for last_round in np.linspace(0, rounds, min(rounds, MOST_FRAMES), endpoint=False).round():
        frame = empty.copy()
        for panel in panels:
            left, bottom, _, top = panel.bbox.extents
            right, _ = panel.transData.transform((last_round, 0))
            box = (int(left), int(height - top), int(right) + 1, int(height - bottom))
            frame.paste(finished.crop(box), box)
        frames.append(frame)

    gif = io.BytesIO()
    durations = [FRAME_MILLISECONDS] * len(frames) + [LAST_FRAME_MILLISECONDS]
    frames[0].save(gif, "GIF", save_all=True, append_images=[*frames[1:], finished], duration=durations, loop=0)
    write_file(path, gif.getvalue())
