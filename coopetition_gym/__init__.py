"""Multi-agent reinforcement learning on coopetition: firms that create value together and compete to capture it."""

from coopetition_gym.catalogue import describe, list_environments
from coopetition_gym.factories import adapt, make, make_aec, make_parallel, make_vector
from coopetition_gym.lineups import make_policy
from coopgym_core import CoopgymError, InputError, OrderError, PluginError, plugins

plugins.installed()  # Registers the ids with Gymnasium and PettingZoo.
