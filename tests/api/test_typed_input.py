"""What people type is read as they meant it, or refused with its cause."""

import json
import re
import resource
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

import coopetition_gym as cg
from coopetition_gym.scenarios import read_dependencies


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("gamma=off", "gamma=False is not valid. It takes a number"),
        ("max_steps=on", "max_steps=True is not valid. It takes a number"),
        ("endowments=1,500", r"ambiguous. Write 1500 for one number, or \[1,500\] for a list"),
        ("baselines=0,5", r"ambiguous. Write 0.5 for one number"),
        ("env_id=1", "unexpected keyword argument 'env_id'"),
        ("gamma=!!bool x", "does not fit its !! tag"),
        ("gamma=!!timestamp x", "does not fit its !! tag"),
        ("gamma=!!float", "does not fit its !! tag"),
    ],
)
def test_a_setting_that_could_be_misread_is_refused(coopgym, setting, message):
    assert re.search(message, coopgym("describe", "SLCD-v0", "--set", setting, fails=True))


@pytest.mark.parametrize(("text", "value"), [("120,80", [120, 80]), ("[1,500]", [1, 500]), ("1, 500", [1, 500])])
def test_a_list_that_is_clear_is_read(coopgym, text, value):
    described = json.loads(coopgym("describe", "SLCD-v0", "--set", f"endowments={text}", "--json"))
    assert described["keywords"]["endowments"]["value"] == value


@pytest.mark.parametrize(
    ("rows", "dependence"),
    [
        (["A,B,g,1,0,85"], None),
        (["A,B,g,1,0,85%"], None),
        (["A,B,g,2,1,0.8"], None),
        (["B,A,g,1,0.5,fine", "A,B,g,1,0,85"], None),
        (['A,B,g,1,"0,85"'], 0.85),
        (["A,B,g,1,1,2024"], 1),
        (["A,B,g,1,0,unsure"], 0),
        (["B,A,g,1,0.5,2023", "A,B,g,1,0,2024"], 0),
    ],
)
def test_a_decimal_comma_never_spills_into_an_extra_column(tmp_path, rows, dependence):
    table = tmp_path / "table.csv"
    table.write_text("\n".join(["depender,dependee,goal,weight,criticality,notes", *rows]))
    if dependence is None:
        with pytest.raises(cg.InputError, match=f"line {len(rows) + 1}: .* may be one number or two cells"):
            read_dependencies(table, ["A", "B"])
    else:
        assert read_dependencies(table, ["A", "B"])[0, 1] == dependence


def test_aliases_cannot_nest_past_the_limit(tmp_path):
    chain = ", ".join(["&a0 [1]", *(f"&a{k} [*a{k - 1}]" for k in range(1, 400))])
    (tmp_path / "deep.yaml").write_text(f"base: SLCD-v0\nparameters:\n  gamma: [{chain}]")
    with pytest.raises(cg.InputError, match="nests over 30 deep"):
        cg.make(tmp_path / "deep.yaml")


def test_an_action_may_require_a_gradient():
    envs = [cg.make("SLCD-v0") for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    tensor = torch.tensor([50.0, 30.0], requires_grad=True)
    assert np.array_equal(envs[0].step(tensor)[1], envs[1].step([50, 30])[1])


def test_a_picture_format_that_needs_latex_is_refused(coopgym):
    assert "Unknown picture format 'pgf'" in coopgym(
        "run", "SLCD-v0", "--policy", "random", "--plot", "a.pgf", fails=True
    )


@pytest.mark.usefixtures("coopgym")
def test_a_file_that_is_too_large_is_named():
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    episode = cg.run("SLCD-v0", "constant")
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match=r"File too large: 'episode\.csv'"):
            episode.save_csv("episode.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert not list(Path().iterdir())


def test_names_in_any_script_are_never_drawn_as_boxes(tmp_path):
    names = {"agent_names": ["日産", "ルノー"], "max_steps": 2}
    env = cg.make("SLCD-v0", render_mode="rgb_array", **names)
    env.reset(seed=0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        cg.run("SLCD-v0", "constant", **names).save_plot(tmp_path / "episode.png")
        env.render()
    assert [str(warning.message) for warning in caught if "are numbered" not in str(warning.message)] == []


def test_the_version_is_shown(coopgym):
    assert re.fullmatch(r"\d+\.\d+\.\d+", cg.__version__)
    assert coopgym("--version") == f"coopetition-gym {cg.__version__}\n"
