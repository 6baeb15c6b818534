"""The report, on a sweep that was stored in format 1."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
from adapter_checks import read
from coopetition_gym.studies.folder import SweepFolder, write_failure


@pytest.fixture
def sweep(tmp_path):
    return Path(shutil.copytree(Path(__file__).parents[1] / "stored/sweep-1", tmp_path / "sweep"))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_page_needs_no_other_file_and_the_tables_are_tidy(sweep, coopgym):
    assert "4 finished" in coopgym("report", sweep)
    page = (sweep / "report.html").read_text()
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert all(heading in page for heading in ("Ranking by score", "Learning curves", "Trust against return"))

    returns = [np.mean(read(run, "result.json")["mean_return"]) for run in sorted(sweep.glob("runs/*"))]
    assert [float(row["mean_return"]) for row in table(sweep / "runs.csv")] == pytest.approx(returns)
    scripted, trained = table(sweep / "summary.csv")
    assert scripted["mean_return_low"] == trained["mean_return_low"] == ""
    found = [float(trained[f"mean_return_{part}"]) for part in ("min", "iqm", "max")]
    assert found == pytest.approx([min(returns[1:]), np.mean(returns[1:]), max(returns[1:])])


def test_unfinished_runs_are_listed_and_never_averaged(sweep):
    folder = SweepFolder(sweep)
    _, kept, diverged, pending = folder.cells
    for cell in (diverged, pending):
        shutil.rmtree(folder.run_path(cell))
    write_failure(folder.run_path(diverged), "diverged", "loss is nan")
    assert cg.report(sweep)["counts"] == {"finished": 2, "diverged": 1, "pending": 1}
    trained = table(sweep / "summary.csv")[1]
    assert (trained["runs"], trained["finished"]) == ("3", "1")
    own = np.mean(read(folder.run_path(kept), "result.json")["mean_return"])
    assert float(trained["mean_return_iqm"]) == pytest.approx(own)
    assert "loss is nan" in (sweep / "report.html").read_text()


def test_a_sweep_with_nothing_finished_has_a_report(sweep):
    shutil.rmtree(sweep / "runs")
    assert cg.report(sweep)["counts"] == {"pending": 4}


def test_names_stay_text(sweep):
    study = read(sweep, "study.json")
    study["name"] = "<script>alert(1)</script>"
    for run in study["runs"][1:]:
        run["player"] = "=1+$\\oops$<img>"
    (sweep / "study.json").write_text(json.dumps(study))
    cg.report(sweep)
    page = (sweep / "report.html").read_text()
    assert "<script>" not in page
    assert "<img>" not in page
    latex = (sweep / "tables/ranking-1.tex").read_text()
    assert r"=1+\$\textbackslash{}oops\$\textless{}img\textgreater{} & " in latex
    assert table(sweep / "runs.csv")[1]["player"] == "'=1+$\\oops$<img>"


def test_figures_also_come_as_files(sweep, coopgym):
    (sweep / "figures").mkdir()
    (sweep / "figures/ranking-2.svg").write_text("From an earlier report.")
    (sweep / "figures/mine.pdf").write_text("%PDF of my own.")
    coopgym("report", sweep, "--figures=pdf")
    figures = {path.name: path.read_bytes()[:4] for path in (sweep / "figures").iterdir()}
    assert figures == dict.fromkeys(["ranking-1.pdf", "curves-returns-1.pdf", "trust.pdf", "mine.pdf"], b"%PDF")
    assert "figure format" in coopgym("report", sweep, "--figures=pgf", fails=True)


def test_every_pdf_has_truetype_fonts(sweep, coopgym, tmp_path):
    coopgym("report", sweep, "--figures=pdf")
    coopgym("run", "SLCD-v0", "--policy=constant", "--set=max_steps=2", "--plot=episode.pdf")
    for path in (*sweep.glob("figures/*"), tmp_path / "episode.pdf"):
        assert b"/Type3" not in path.read_bytes()
        assert b"/FontFile2" in path.read_bytes()


def test_a_newer_sweep_is_refused(sweep):
    (sweep / "study.json").write_text(json.dumps(read(sweep, "study.json") | {"format_version": 4}))
    with pytest.raises(cg.InputError, match="Upgrade"):
        cg.report(sweep)
