"""BenchMARL needs an older TorchRL than the other tests use, so .ci/oldest runs these in its own environment."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("benchmarl") else ["test_*.py"]
