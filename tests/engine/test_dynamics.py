"""The helpers that rules share."""

import doctest

import numpy as np
import pytest
from scipy import stats

from coopgym_core.dynamics import loyalty, round, trust, value


@pytest.mark.parametrize("module", [loyalty, round, trust, value])
def test_the_examples_give_what_they_show(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


@pytest.mark.parametrize("count", [2, 3, 8, 9, 1000])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_geometric_mean_stays_in_range_for_many_agents(count, scale):
    values = np.random.default_rng(0).uniform(0.01, 1, count) * scale
    assert value.geometric_mean(values) == pytest.approx(stats.gmean(values), rel=1e-13, abs=0)
    values[1] = 0
    assert value.geometric_mean(values) == 0
