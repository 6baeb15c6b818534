import pickle
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.catalogue.sources import resolve

EXAMPLE = Path(__file__).parents[2] / "examples" / "scenario" / "alliance.yaml"
SLCD = "base: SLCD-v0\n"


@pytest.fixture
def scenario(tmp_path):
    def write(text):
        (tmp_path / "mine.yaml").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "mine.yaml"

    return write


def test_the_example_resolves_to_plain_parameters():
    model, params = resolve(str(EXAMPLE), {"gamma": 0.1})
    assert model.id == "PlatformEcosystem-v0"
    expected = np.array([[0, 0.45, 0.18], [0.825, 0, 0], [0.42, 0.3, 0]])
    assert np.array(params.pop("interdependence")) == pytest.approx(expected)
    assert params == {
        "agent_names": ["Aurora Motors", "Célula Energía", "Nordkreis"],
        "n_developers": 2,
        "endowments": [150, 90, 60],
        "alpha": [0.45, 0.35, 0.2],
        "gamma": 0.1,
        "initial_trust": 0.55,
        "max_steps": 40,
    }


def test_a_path_works_in_place_of_an_id():
    assert cg.solve(EXAMPLE, leader="Nordkreis")["stackelberg"]["leader"] == 2
    assert cg.describe(EXAMPLE)["agents"][1] == "Célula Energía"
    assert cg.make_parallel(EXAMPLE).possible_agents == ["agent_0", "agent_1", "agent_2"]


def test_an_environment_outlives_its_files(tmp_path):
    folder = shutil.copytree(EXAMPLE.parent, tmp_path / "copy")
    stored = pickle.dumps(cg.make(folder / EXAMPLE.name))
    shutil.rmtree(folder)
    assert np.array_equal(pickle.loads(stored).reset(seed=0)[0], cg.make(EXAMPLE).reset(seed=0)[0])


@pytest.mark.parametrize(
    "base", ["ReputationMarket-v0", "ApacheProject-v0", "PlatformEcosystem-v0", "AppleAppStore-v0"]
)
def test_the_agents_set_their_number(base, scenario):
    assert cg.describe(scenario(f"base: {base}\nagents: [a, $b$, =c]"))["agents"] == ["a", "$b$", "=c"]


def test_values_may_go_by_the_bases_own_names_in_any_order(scenario):
    path = scenario("\ufeffbase: SLCD-v0\r\nparameters:\r\n  endowments: {sony: 050, Samsung: 1e2}\r\n")
    assert resolve(path, {})[1] == {"endowments": [100, 50]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "key: value"),
        ("agents: [a, b]", "base is required"),
        ("base: SLDC-v0", "Did you mean 'SLCD-v0'"),
        ("base: mine.yaml", "Unknown environment"),
        (SLCD + "format_version: 2\nnew_key: 1", "format 2.*Upgrade"),
        (SLCD + "paramters: {}", "Did you mean 'parameters'"),
        (SLCD + "parameters: {gama: 1}", "Did you mean 'gamma'"),
        (SLCD + "parameters: {gamma: -1}", "gamma=-1"),
        (SLCD + "parameters: {max_steps: 1:30}", "max_steps='1:30'"),
        (SLCD + "agents: [a, b, c]", "has 2 agents, not 3"),
        (SLCD + "agents: [Sony, SONY]", "same name"),
        (SLCD + "agents: [a, NO]", "put it in quotes"),
        (SLCD + 'agents: [a, "\\e[2J"]', "control character"),
        (SLCD + "parameters: {endowments: {Sony: 5}}", "no value for 'Samsung'"),
        (SLCD + "parameters: {interdependence: 0.5}\ndependencies: d.csv", "not both"),
        (SLCD + "dependencies: missing.csv", "Cannot read .*missing.csv"),
        (SLCD + SLCD, "line 2: the key 'base' is repeated"),
        (SLCD + "parameters:\n\tgamma: 1", r"line 3: .*\\tgamma"),
        ("base: !!python/name:os.getcwd", "line 1"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_name_and_the_cause(text, cause, scenario):
    with pytest.raises(cg.InputError, match=f"mine.yaml.*{cause}"):
        cg.make(scenario(text))


def test_a_missing_scenario_is_not_taken_for_an_id():
    with pytest.raises(cg.InputError, match=r"Cannot read nowhere\.yaml"):
        cg.make("nowhere.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{k + 1}: &a{k + 1} {{<<: [*a{k}, *a{k}]}}\n" for k in range(60)),
        "a: &a [*a]",
        "a: " + "[" * 1_000_000,
        SLCD + "#" * 10_000_000,
    ],
    ids=["aliases", "merges", "a cycle", "nesting", "size"],
)
def test_unbounded_files_are_refused_quickly(text, scenario):
    path, start = scenario(text), time.process_time()
    with pytest.raises(cg.InputError, match=r"expands to over|nesting depth|10 MB"):
        cg.make(path)
    assert time.process_time() - start < 1
