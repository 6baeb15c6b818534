"""Runs the tutorial in full, and copies the pictures that it makes into the manual.

python docs/illustrate.py DIR

DIR is a new folder for the tutorial's files. Compare what the commands print with the figures in the tutorial's text.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from generator.pictures import save_small
from snippets import program

DOCS = Path(__file__).parent
PICTURES = {
    "episode.gif": "tutorial/episode.gif",
    "ippo/learning_curve.png": "tutorial/ippo.png",
    "mine/cheated.png": "tutorial/mine.png",
    "evolved/cheated.png": "cheated.png",
    "tradeoff.png": "tutorial/tradeoff.png",
}
"""What the tutorial writes, and where it goes under docs/images."""


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    subprocess.run([sys.executable, "-c", program(DOCS / "tutorial.md")], cwd=folder, check=True)
    for made, kept in PICTURES.items():
        copy = save_small if made.endswith(".png") else shutil.copy
        copy(folder / made, DOCS / "images" / kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="DIR", type=Path)
    main(parser.parse_args().folder)
