"""Multi-agent reinforcement learning on coopetition: firms that create value together and compete to capture it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coopetition_gym.catalogue import describe, list_environments
from coopetition_gym.factories import adapt, make, make_aec, make_parallel, make_vector
from coopetition_gym.lineups import make_policy
from coopetition_gym.runs.job import DivergedError, Job
from coopetition_gym.runs.networks import Networks
from coopetition_gym.runs.trained_policy import TrainedPolicy, load_policy
from coopetition_gym.runs.training import train
from coopgym_core import CoopgymError, InputError, OrderError, PluginError, plugins

if TYPE_CHECKING:
    from coopetition_gym.cli.script import run_script

# These bring in slow libraries, so they are imported on first use.
_LAZY = {
    "run_script": "cli.script",
    "check": "conformance",
    "run": "analysis.trajectory",
    "evaluate": "analysis.evaluation",
    "tournament": "analysis.crossplay",
    "solve": "analysis.equilibria",
    "case_study": "cases",
}

__all__ = [
    "CoopgymError", "DivergedError", "InputError", "Job", "Networks", "OrderError", "PluginError", "TrainedPolicy",
    "adapt", "describe", "list_environments", "load_policy", "make", "make_aec", "make_parallel", "make_policy",
    "make_vector", "run_script", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


plugins.installed()  # Registers the ids with Gymnasium and PettingZoo.
