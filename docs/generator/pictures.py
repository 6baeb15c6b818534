"""The picture of an episode on each game's page."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image, PngImagePlugin

import coopetition_gym as cg
from coopetition_gym.analysis.trajectory import Trajectory
from coopetition_gym.plots.trajectory import draw_trajectory

PLAYERS = ("late-defector:defect_from=0.6", "tit-for-tat")


@dataclass(frozen=True)
class EpisodePicture:
    episode: Trajectory

    @classmethod
    def of(cls, env_id: str) -> Self:
        return cls(cg.run(env_id, PLAYERS))

    @property
    def outcome(self) -> str:
        """Pixels differ between machines and versions of Matplotlib, so a picture stores this for the check instead."""
        played = self.episode.as_json()
        returns = ", ".join(f"{amount:.5g}" for amount in played["returns"][:2])
        return f"{played['rounds']} rounds, in which the first two agents earn {returns}"

    def is_current(self, path: Path) -> bool:
        with Image.open(path) as stored:
            return stored.info.get("Description") == self.outcome

    def write(self, path: Path) -> None:
        picture = io.BytesIO()
        draw_trajectory(self.episode).savefig(picture, format="png", dpi=90)
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Description", self.outcome)
        save_small(picture, path, pnginfo=notes)


def save_small(picture: Path | io.BytesIO, path: Path, **options: object) -> None:
    """Copy a picture with a small palette, which takes a third of the space."""
    with Image.open(picture) as image:
        image.convert("RGB").quantize(96, Image.Quantize.MAXCOVERAGE).save(path, optimize=True, **options)
