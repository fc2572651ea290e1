import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support.cli import refusal, run, run_json

from neurohdc import Recipe, evaluate, read_trips, synthetic_trips
from neurohdc.backends.hardware import ChipReading
from neurohdc.backends.measurement import Measurement
from neurohdc.bench.energy.figures import frontier_figure
from neurohdc.bench.energy.plan import FULL, QUICK, Entry, plan
from neurohdc.bench.energy.report import energy_page
from neurohdc.bench.energy.run import collect_results, score_entries, time_entries
from neurohdc.errors import InputError, require
from neurohdc.models.records import StoredRecipe

HOSTILE = "<script>alert('x')</script> $(rm -rf ~) & \"b\" $\\frac$"
SMALL = Entry("spiking", Recipe(window=6.4, params={"n_neurons": 16}))


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.replace("\N{NO-BREAK SPACE}", " "))


def must_not_run(*arguments):
    raise AssertionError("work was done that should not be")


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory, trips_folder):
    """The folder of one run, which took in a measurement from a chip and one from a simulator."""
    out = tmp_path_factory.mktemp("energy")
    chip = ChipReading(steps=1000, seconds=0.02, dynamic_joules=0.003, static_joules=0.005)
    measured = Measurement(
        HOSTILE, "0", "loihi2", "lava-hardware", HOSTILE, 1, 100, [], 9, 0, 1, chip
    )
    measured.save(out / "chip.json")
    replace(measured, backend="lava", chip=None).save(out / "simulated.json")
    files = "--measurement", out / "chip.json", "--measurement", out / "simulated.json"
    run_json("bench", "energy", trips_folder, "--quick", "--kind", "spiking", "--out", out, *files)
    return out


@pytest.fixture(scope="module")
def results(benchmark):
    return json.loads((benchmark / "results.json").read_text())


def test_scores_are_those_of_evaluate_on_unseen_drivers(results, trips_folder):
    wanted = evaluate(read_trips(trips_folder), Recipe(window=6.4), "driver").summary()
    ours = results["models"][0]
    assert ours["scores"] == wanted
    assert ours["counts"]["per_second"]["synops"] == pytest.approx(wanted["synops_per_second"])
    assert 0 < ours["measured"]["latency_median_seconds"] <= ours["measured"]["latency_p99_seconds"]


def test_energy_rises_with_the_networks_size(results):
    swept = [model for model in results["models"] if model["swept"]]
    small, large = (model["modelled"]["loihi"]["per_second"]["network_joules"] for model in swept)
    assert 2 * small < large < 5 * small


def test_every_point_of_the_frontier_is_in_sight(results):
    cheap = results["models"][0]
    joules = {"network_joules": 0.1, "dynamic_joules": 0.2}
    dear = cheap | {"name": "lstm", "kind": "lstm", "modelled": {"arm": {"per_second": joules}}}
    for panel in frontier_figure([cheap, dear, cheap | {"window": 60}]).axes:
        low, high = panel.get_xlim()
        assert all(low < line.get_xdata()[0] < high for line in panel.lines)


def test_the_report_stands_alone_and_keeps_users_text_as_text(benchmark):
    report = Report(benchmark / "report.html")
    assert len(report.links) == 6
    assert all(link.startswith("data:image/png") for link in report.links)
    assert "script" not in report.tags
    row = report.texts.index(HOSTILE)
    chip = [HOSTILE, "lava-hardware", HOSTILE, "0 of 9", "20 µs", "30 µJ", "50 µJ"]
    assert report.texts[row : row + 7] == chip
    assert report.texts[row + 7 : row + 9] == ["99.9%", "80 nJ to 80 µJ"]
    assert report.texts[row + 13] == "not measured on a chip"


def test_nothing_written_names_a_folder_and_git_ignores_the_cache(benchmark):
    for name in ("results.json", "report.html"):
        assert benchmark.parent.name not in (benchmark / name).read_text("utf-8")
    assert (benchmark / "cache" / ".gitignore").read_text() == "*\n"


def test_a_second_run_only_times_and_names_a_kind_whose_extra_is_missing(
    benchmark, results, trips_folder, tmp_path, monkeypatch
):
    def estimator(recipe):
        assert recipe.kind == "lstm", "a stored model was trained again"
        require("no_such_framework", "nengo-dl")

    monkeypatch.setattr(Recipe, "estimator", estimator)
    monkeypatch.setattr("neurohdc.bench.energy.run.count_work", must_not_run)
    options = "--quick", "--kind", "spiking", "--kind", "lstm", "--cache", benchmark / "cache"
    result = run("bench", "energy", trips_folder, *options, "--out", tmp_path)
    assert result.exit_code == 0
    assert "Left out lstm" in result.stdout
    assert 'pip install ".[nengo-dl]"' in result.stdout
    assert any("Left out lstm" in text for text in Report(tmp_path / "report.html").texts)
    again = json.loads((tmp_path / "results.json").read_text())["models"]
    assert [model["modelled"] for model in again] == [m["modelled"] for m in results["models"]]
    assert again[0]["measured"] != results["models"][0]["measured"]


def test_an_interrupted_run_trains_only_the_missing_folds(trips, tmp_path, monkeypatch):
    (first,), _ = score_entries(trips, [SMALL], tmp_path)
    shutil.rmtree(tmp_path / "records")
    next(tmp_path.glob("*.npz")).unlink()
    with pytest.raises(InputError, match="spiking: it has not been trained"):
        score_entries(trips, [SMALL], tmp_path, train=False)
    trained, estimator = [], Recipe.estimator
    monkeypatch.setattr(Recipe, "estimator", lambda self: trained.append(1) or estimator(self))
    (second,), _ = score_entries(trips, [SMALL], tmp_path)
    assert (second.record, len(trained)) == (first.record, 1)


def test_a_stored_model_is_never_taken_for_other_data_or_settings(trips):
    def path(trips, **settings):
        recipe = StoredRecipe(**settings)
        framing = recipe.framing(trips)
        return recipe.path(framing, framing.cut(trips))

    faster = trips[0].channels | {"speed": trips[0].channels["speed"] + 1}
    paths = [path(trips[:2]), path(trips[:3])]
    for change in ({"label": "other"}, {"driver": "other"}, {"channels": faster}):
        paths.append(path([replace(trips[0], **change), trips[1]]))
    for setting in ({"seed": 1}, {"hop": 7}, {"params": {"levels": 8}}, {"kind": "rate-hdc"}):
        paths.append(path(trips[:2], **setting))
    assert len(set(paths)) == len(paths)
    assert path(trips[:2]) == paths[0]


def test_drivers_and_classes_with_any_name_are_drawn(tmp_path):
    trips = [
        replace(trip, driver=f"$\\frac{trip.driver}$ <b>", label=f"$\\{trip.label}$")
        for trip in synthetic_trips(2, 0.5)
    ]
    scored, left_out = score_entries(trips, [SMALL], tmp_path)
    results = collect_results(trips, QUICK, scored, time_entries(scored, QUICK), left_out)
    energy_page(results, scored).save(tmp_path / "report.html")
    report = Report(tmp_path / "report.html")
    assert "b" not in report.tags
    assert any(text.startswith("12 synthetic trips") for text in report.texts)


def test_trips_without_drivers_are_split_by_trip_and_one_class_is_refused(trips, tmp_path):
    nameless = [replace(trip, driver=None) for trip in trips[:6]]
    (scored,), _ = score_entries(nameless, [SMALL], tmp_path)
    assert scored.record["scores"]["split"] == "trip"
    with pytest.raises(InputError, match="two or more classes"):
        score_entries(nameless[:1], [SMALL], tmp_path)
    with pytest.raises(InputError, match="is a separate case"):
        score_entries([replace(trip, is_case=True) for trip in nameless], [SMALL], tmp_path)


def test_the_papers_kinds_get_its_channels_only_where_the_trips_have_them(trips):
    def sensors(trips):
        return {entry.recipe.sensors for entry in plan(trips, FULL, ["hdc-snn", "lstm"])}

    without_roll = {name: values for name, values in trips[0].channels.items() if name != "roll"}
    assert sensors(trips) == {"paper"}
    assert sensors([replace(trips[0], channels=without_roll), *trips]) == {None}
    assert {entry.recipe.window for entry in plan(trips, FULL, window=20)} == {20}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kind", "svm"], "no kind 'svm'"),
        (["--window", "600"], "shorter than one window"),
        (["--window", "0"], "the window must be"),
        (["--measurement", __file__], "not a neurohdc measurement"),
        (["--no-training"], "has not been trained"),
        (["no such folder"], "no such folder"),
    ],
)
def test_bad_input_is_refused_before_any_training(options, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(Recipe, "estimator", must_not_run)
    assert cause in refusal("bench", "energy", "--quick", "--out", tmp_path, *options)
    assert not (tmp_path / "results.json").exists()
