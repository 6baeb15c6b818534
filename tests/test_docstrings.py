"""Every public function says what it takes and gives, and its example runs."""

import doctest
import inspect

import pytest

import coopetition_gym as cg
import coopgym_core

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name) for module in (cg, coopgym_core) for name in module.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
WITH_EXAMPLES = {
    name: value for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "") and value is not coopgym_core.Array
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_arguments_and_has_an_example(name):
    text = FUNCTIONS[name].__doc__ or ""
    assert "Example:" in text
    for argument in inspect.signature(FUNCTIONS[name]).parameters:
        assert f"{argument}:" in text, f"{name} does not explain {argument}."


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(WITH_EXAMPLES[name], name):
        assert not runner.run(example).failed
