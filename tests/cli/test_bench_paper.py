import json

import pytest
from support.cli import refusal, run, run_json
from support.uah import write_uah_set

from neurohdc.bench.paper import run as paper_bench
from neurohdc.errors import MissingExtraError


def test_the_quick_preset_fills_every_table_and_is_not_run_twice(tmp_path, monkeypatch):
    for package in ("nengo_dl", "aeon", "lightgbm"):
        pytest.importorskip(package)
    results = run_json("bench", "paper", "--out", tmp_path)
    assert results == json.loads((tmp_path / "results.json").read_text())
    assert (results["synthetic"], results["left_out"]) == (True, {})
    cells = {(cell["table"], cell["row"], cell["column"]): cell for cell in results["cells"]}
    assert cells["I, per trip", "hdc-snn, D = 2048", "full"]["published"] == 0.92
    assert cells["III", "D = 2048, s = 6", "40"]["parameters"] == 82_083
    assert cells["drivers", "spiking, conditioned channels", "6.4 s"]["f1"] > 0.5
    page = (tmp_path / "report.html").read_text()
    for part in ("Table I:", "Table II:", "Table III:", "Table IV:", "Table V:", "Figure 6:"):
        assert part in page
    assert "82,083 (82,083)" in page

    monkeypatch.setattr(paper_bench, "run_trial", None)
    assert "unseen drivers" in run("bench", "paper", "--out", tmp_path).stdout
    assert json.loads((tmp_path / "results.json").read_text()) == results


def test_an_interrupted_run_resumes_and_a_missing_package_is_named(tmp_path, monkeypatch):
    arguments = ("bench", "paper", "--out", tmp_path, "--kind", "concat-knn", "--kind", "lstm")
    real, ran = paper_bench.run_trial, []

    def flaky(trips, cache, trial):
        if trial.kind == "lstm":
            raise MissingExtraError("tensorflow is not installed")
        ran.append(trial)
        if len(ran) == 2:
            raise KeyboardInterrupt
        return real(trips, cache, trial)

    monkeypatch.setattr(paper_bench, "run_trial", flaky)
    assert run(*arguments).exit_code != 0
    results = run_json(*arguments)
    assert (len(results["cells"]), len(ran), ran.count(ran[0])) == (3, 4, 1)
    assert results["left_out"] == {"lstm": "tensorflow is not installed"}


def test_unfit_requests_are_refused_before_any_training(tmp_path, trips, monkeypatch):
    monkeypatch.setattr(paper_bench, "run_trial", None)
    bench = ("bench", "paper", "--out", tmp_path / "out")
    assert "no kind 'forest'" in refusal(*bench, "--kind", "forest")
    assert "two or more drivers" in refusal(*bench, write_uah_set(trips[:3], tmp_path / "one"))
