"""Builds the documentation site strictly, and uses it from the file system."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import coopetition_gym as cg

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH.")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "sphinx", "-q", "-W", "-c", "docs", ".", folder], cwd=ROOT, check=True)
    return folder


def shown_by_a_browser(url, profile):
    """The page's HTML once its scripts have run."""
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync virtual-time-budget=5000 dump-dom"
    browser = [CHROMIUM]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"  # Chromium does not start as root without it.
        browser = ["unshare", "--net", CHROMIUM]  # Root can take its network away altogether.
    no_hosts = "--host-resolver-rules=MAP * ~NOTFOUND"  # Chromium would look up its maker's hosts at every start.
    command = [*browser, *(f"--{flag}" for flag in flags.split()), no_hosts, f"--user-data-dir={profile}", url]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_no_page_loads_anything_from_another_host(site):
    loads_from_a_host = re.compile(r"""(\bsrc=|<link[^>]*href=|url\(|@import )["']?(https?:)?//""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert site / "index.html" in files
    assert [file.name for file in files if loads_from_a_host.search(file.read_text("utf-8"))] == []


def test_every_equation_is_typeset(site):
    pages = "".join(page.read_text("utf-8") for page in site.rglob("*.html"))
    equations = re.findall(r"<math.*?</math>", pages, re.S)
    assert len(equations) > 100
    assert [equation for equation in equations if "\\" in equation] == []  # That is how an unknown command comes out.


def test_the_reference_has_every_public_name(site):
    reference = (site / "docs/reference.html").read_text("utf-8")
    assert [name for name in cg.__all__ if f'id="coopetition_gym.{name}"' not in reference] == []


def test_the_reference_explains_the_keys_of_results(site):
    reference = (site / "docs/reference.html").read_text("utf-8")
    assert re.search(r">total_payoff<.*?float.*?The sum of the payoffs", reference, re.S)
    assert 'href="#coopetition_gym.results.Solutions"' in reference.partition('id="coopetition_gym.audit"')[0]


@needs_chromium
def test_search_works_without_a_server(site, tmp_path):
    results = shown_by_a_browser((site / "search.html").as_uri() + "?q=loyalty", tmp_path)
    assert 'href="docs/environments/LoyaltyTeam-v0.html' in results


@needs_chromium
def test_the_finder_keeps_the_games_that_fit(site, tmp_path):
    choose = """<script>addEventListener("load", () => {
        const form = document.querySelector(".finder");
        ["What keeps a team from free-riding?", "3 to 9", "hard"].forEach((text, k) => form.elements[k].value = text);
        form.dispatchEvent(new Event("change"));
    })</script>"""
    page = site / "docs/environments/chosen.html"
    page.write_text(page.with_name("README.html").read_text("utf-8") + choose, "utf-8")
    shown = re.findall(r'<tr class="row-\w+"><td>.*?>([\w/]+-v0)<', shown_by_a_browser(page.as_uri(), tmp_path))
    assert shown == cg.list_environments(topic="free-riding", namespace="hard")


@needs_chromium
def test_the_finder_agrees_with_its_menus_after_back(site, tmp_path):
    """A frame chooses, follows a link, comes back, and hands what it shows to the page around it."""
    choose_and_leave = """<script>addEventListener("load", () => setTimeout(() => {
        const menu = document.querySelector(".finder").elements[2];
        if (history.state) return parent.postMessage(`<p id="${menu.value}">${document.body.innerHTML}`, "*");
        history.replaceState("chosen", "");
        menu.value = "hard";
        menu.dispatchEvent(new Event("change", {bubbles: true}));
        location.assign("back.html");
    }, 100))</script>"""
    show = "<script>onmessage = (message) => document.body.innerHTML = message.data</script>"
    pages = {
        "revisited": (site / "docs/environments/README.html").read_text("utf-8") + choose_and_leave,
        "back": "<script>onload = () => setTimeout(() => history.back(), 100)</script>",
        "around": f'<iframe src="revisited.html"></iframe>{show}',
    }
    for name, page in pages.items():
        (site / f"docs/environments/{name}.html").write_text(page, "utf-8")
    revisited = shown_by_a_browser((site / "docs/environments/around.html").as_uri(), tmp_path)
    assert '<p id="hard">' in revisited
    shown = re.findall(r'<tr class="row-\w+"><td>.*?>([\w/]+-v0)<', revisited)
    assert sorted(shown) == sorted(cg.list_environments(namespace="hard"))
