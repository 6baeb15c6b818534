"""Times JaxMARL and VMAS beside this package, at 4,096 games on the CPU. Their games differ from ours.

python -m venv peers && peers/bin/pip install jaxmarl vmas
python benchmarks/peers.py peers/bin/python
"""

import json
import subprocess
import sys
from pathlib import Path

from speed import vector_step
from timing import BATCH, print_table, seconds_per_call

OURS = {"TrustDilemma-v0": 2, "AppleAppStore-v0": 3, "GraduatedSanction-v0": 6}

if __name__ == "__main__":
    command = [sys.argv[1], str(Path(__file__).with_name("peer_steps.py")), str(BATCH)]
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
    ours = seconds_per_call(*(vector_step(env_id, cores=2) for env_id in OURS), at_least=100)
    rows = [("coopetition-gym", *game, seconds) for game, seconds in zip(OURS.items(), ours, strict=True)] + theirs
    cells = [(*labels, f"{BATCH / seconds / 1e6:#.3g}") for *labels, seconds in rows]
    print_table(f"{BATCH:,} games", ["Library", "Game", "Agents", "M steps/s"], cells)
