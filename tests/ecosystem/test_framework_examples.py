"""The examples in the docstrings of the framework packages' public names run."""

import doctest

import pytest

import coopgym_sb3
import coopgym_torchrl

PUBLIC = [(package, name) for package in (coopgym_sb3, coopgym_torchrl) for name in package.__all__]


@pytest.mark.parametrize(("package", "name"), PUBLIC, ids=lambda each: getattr(each, "__name__", each))
def test_an_example_gives_what_it_shows(package, name):
    example, *_ = doctest.DocTestFinder(recurse=False).find(getattr(package, name))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
