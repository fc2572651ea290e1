"""The manual's examples and the scripts in sim/ run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("*/README.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def page_name(page):
    return str(page.relative_to(ROOT))


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    missing = re.search(r"MissingExtraError: (.*)|Error: (.* is not installed.*)", done.stderr)
    if missing:
        pytest.skip(missing[1] or missing[2])
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=page_name)
def test_the_examples_of_a_page_run(page, tmp_path):
    run([sys.executable, "-c", "\n".join(examples(page))], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_own_graph_fires_at_coincidences_on_every_backend(tmp_path):
    lines = run([sys.executable, ROOT / "sim" / "own_graph.py"], tmp_path).splitlines()
    assert {line.split(": ")[1] for line in lines} == {"fired in steps [1, 4]"}


def test_the_simulation_script_compares_both_vendors(trips_folder, tmp_path):
    trip = next(trips_folder.rglob("RAW_GPS.txt")).parent
    output = run([ROOT / "sim" / "run.sh", "my model", trip, trips_folder], tmp_path)
    assert re.findall(r"(\S+) matches fast", output) == ["lava", "nengo-loihi"]
