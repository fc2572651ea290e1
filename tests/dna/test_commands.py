import csv
from dataclasses import replace

import pandas as pd
import pytest
from support.cli import refusal, run, run_json
from support.trips import only_rows, with_channels

from neurohdc import Recipe
from neurohdc.cli.commands.demo import demo_dna
from neurohdc.dna.detectors.detection import RULES
from neurohdc.dna.features import MOTION
from neurohdc.dna.recipe import KINDS, LOSSES, DnaRecipe

NASTY = "=<b>$x$"


def write_table(trips, path, channels=(*MOTION, "speed")):
    frames = (
        pd.DataFrame(
            {"driver": t.driver.replace("D4", NASTY), "trip": t.name, "time": t.time}
            | {name: t.channels[name].round(4) for name in channels}
        )
        for t in trips
    )
    pd.concat(frames).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def table(fleet, tmp_path_factory):
    """Five trips each by four drivers."""
    trips = [trip for index, trip in enumerate(fleet[:32]) if index % 8 < 5]
    return write_table(trips, tmp_path_factory.mktemp("table") / "fleet.csv")


@pytest.fixture(scope="module")
def ann(fleet, tmp_path_factory):
    """Eight trips as driver, and one as a passenger."""
    return write_table([*fleet[:8], fleet[16]], tmp_path_factory.mktemp("ann") / "ann.csv")


def test_train_and_embed(table, tmp_path):
    model, out = tmp_path / "dna.npz", tmp_path / "dna.csv"
    trained = run_json("dna", "train", table, "--out", model, "--neurons", 64)
    assert (trained["drivers"], trained["channels"]) == (4, list(MOTION))
    embedded = run_json("dna", "embed", table, "--model", model, "--out", out)
    assert (embedded["embedder"], embedded["backend"]) == (trained["embedder"], "fast")
    rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[-1]["driver"]) == (40, f"'{NASTY}")
    assert float(rows[1]["dna_49"]) == embedded["trips"][0]["segments"][1]["dna"][49]
    assert "not overwritten" in refusal("dna", "embed", table, "--model", model, "--out", table)
    assert "not overwritten" in refusal("dna", "train", table, "--out", table)


def test_enroll_classify_and_summarise(ann, fleet, dna_model_path, tmp_path):
    user = (ann, "--model", dna_model_path, "--profiles", tmp_path, "--user", "ann")
    assert run("dna", "classify", *user).stdout.count("not enough trips") == 9
    assert run_json("dna", "summary", *user)["shares"] == {}
    assert run_json("dna", "enroll", *user)["history"] == 9
    assert run("dna", "enroll", *user).stdout.count("already enrolled") == 9
    verdicts = run_json("dna", "classify", *user)["trips"]
    passenger = [each["trip"] for each in verdicts if each["role"] == "passenger"]
    assert fleet[16].name in passenger[-1]
    assert "forest score" in run("dna", "classify", *user, "--rule", "either").stdout

    packaged = run_json("dna", "summary", *user)
    assert len(packaged["driver_trips"] + packaged["undecided_trips"]) == 9 - len(passenger)
    style = tmp_path / "style.npz"  # the packaged ones may find synthetic noise unfamiliar
    Recipe(sensors="phone").train(fleet[16:40]).save(style)
    user = (*user, "--style-model", style)
    summary = run_json("dna", "summary", *user)
    assert summary["passenger_trips"] == passenger
    assert not {each["trip"] for each in summary["driver_trips"]} & set(passenger)
    assert sum(summary["shares"].values()) == pytest.approx(1)
    assert "ann as driver: aggressive" in run("dna", "summary", *user).stdout


def test_bad_users_and_profiles_get_one_message(ann, dna_model_path, tmp_path):
    start = ("dna", "enroll", ann, "--model", dna_model_path, "--profiles", tmp_path / "inner")
    assert "is not a user id" in refusal(*start, "--user", "../x")
    assert not list(tmp_path.iterdir())
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "ann.npz").write_text("junk")
    assert "ann.npz: is damaged" in refusal(*start, "--user", "ann")


def test_evaluate_identify_with_named_channels_and_a_report(table, tmp_path):
    options = ("--task", "identify", "--neurons", 64, "--folds", 1, "--report", tmp_path / "r.html")
    summary = run_json("dna", "evaluate", table, *options, "--channels", "lateral,speed")
    assert (summary["trips"], summary["channels"]) == (2, ["lateral", "speed"])
    page = (tmp_path / "r.html").read_text()
    assert "=&lt;b&gt;$x$" in page
    assert "<b>" not in page


def test_evaluate_passenger_prints_each_history_and_the_confound(table):
    text = run("dna", "evaluate", table, "--neurons", 64, "--folds", 1).stdout
    assert text.count("either") == 3
    assert "driver and car are confounded" in text


def test_demo_writes_the_three_pictures(tmp_path):
    assert demo_dna(tmp_path, seed=0)["auc"] > 0.8
    assert (tmp_path / "dna.html").read_text().count("<img") == 3


def test_choices_are_the_librarys():
    text = " ".join(run("dna", name, "--help").stdout for name in ("train", "classify"))
    assert all(f"[{'|'.join(choices)}]" in text for choices in (KINDS, LOSSES, RULES))


def test_the_embedder_fits_and_verifies_like_a_style_model(fleet, dna_model_path, tmp_path):
    assert run_json("check", "--model", dna_model_path, "--target", "loihi1")["fits"]
    pytest.importorskip("lava")
    data = write_table([only_rows(fleet[0], slice(600, 1200))], tmp_path / "trip.csv")
    result = run_json("verify", data, "--model", dna_model_path, "--backend", "lava")
    assert (result["steps"], result["mismatches"]) == (600, 0)


def test_a_parked_trip_costs_only_itself(fleet, dna_model_path, tmp_path):
    for number, trip in enumerate(fleet[:6]):
        write_table([trip], tmp_path / f"{number}.csv")
    parked = pd.DataFrame({"time": range(300), "speed (m/s)": 0.0, "heading (deg)": None})
    parked.to_csv(tmp_path / "parked.csv", index=False)
    data = tmp_path, "--model", dna_model_path
    user = *data, "--profiles", tmp_path / "profiles", "--user", "ann"
    outcomes = [each["outcome"] for each in run_json("dna", "enroll", *user)["trips"]]
    assert outcomes == ["added"] * 6 + ["too little driving"]
    roles = [each["role"] for each in run_json("dna", "classify", *user)["trips"]]
    assert [role == "too little driving" for role in roles] == [False] * 6 + [True]
    assert run("dna", "embed", *data).stdout.count("too little driving") == 1


def test_a_parked_trip_takes_no_channel_from_training(fleet):
    parked = with_channels(fleet[2], speed=lambda speed: 0 * speed, yaw_rate=None)
    model = DnaRecipe(neurons=64).train([*fleet[:2], parked, *fleet[8:10]])
    assert set(model.framing.channels) == set(MOTION)


def test_a_private_profile_stays_private(fleet, dna_model_path, tmp_path):
    user = "--model", dna_model_path, "--profiles", tmp_path, "--user", "ann"
    run_json("dna", "enroll", write_table(fleet[:1], tmp_path / "a.csv"), *user)
    (tmp_path / "ann.npz").chmod(0o600)
    more = run_json("dna", "enroll", write_table(fleet[1:2], tmp_path / "b.csv"), *user)
    assert (more["history"], (tmp_path / "ann.npz").stat().st_mode & 0o777) == (2, 0o600)


def test_a_short_trip_is_deployed_as_it_is_embedded(fleet, dna_model_path, tmp_path):
    short = write_table([only_rows(fleet[0], slice(1200))], tmp_path / "short.csv")
    result = run_json("deploy", short, "--model", dna_model_path, "--out", tmp_path / "out")
    assert result["data_seconds"] == 120


def test_a_repeated_trip_is_not_scored_against_itself(fleet, tmp_path):
    trips = [*fleet[:2], *fleet[8:10], replace(only_rows(fleet[0], slice(500, 2500)), name="again")]
    table = write_table(trips, tmp_path / "fleet.csv")
    scores = run_json("dna", "evaluate", table, "--task", "identify", "--neurons", 64)
    assert (scores["trips"], len(scores["repeated"])) == (4, 1)


def test_a_new_background_needs_no_labels_and_keeps_profiles(ann, fleet, dna_model_path, tmp_path):
    user, new = ("--profiles", tmp_path, "--user", "ann"), tmp_path / "new.npz"
    enrolled = run_json("dna", "enroll", ann, "--model", dna_model_path, *user)
    table = write_table(fleet[::4], tmp_path / "fleet.csv")
    pd.read_csv(table).drop(columns="driver").to_csv(table, index=False)
    start = ("dna", "background", "--model", dna_model_path, "--out", new)
    assert "needs 12 trips by several people" in refusal(*start, ann)
    result = run_json(*start, table)
    assert (result["embedder"], result["trips"]) == (enrolled["embedder"], 24)
    roles = [t["role"] for t in run_json("dna", "classify", ann, "--model", new, *user)["trips"]]
    assert (roles[:8].count("driver") >= 6, roles[8]) == (True, "passenger")


def test_a_profile_that_cannot_tell_says_what_to_do(fleet, dna_model_path, tmp_path):
    everyone = write_table(fleet[16::4], tmp_path / "everyone.csv")
    user = (everyone, "--model", dna_model_path, "--profiles", tmp_path, "--user", "ann")
    run_json("dna", "enroll", *user)
    for name in ("classify", "summary"):
        text = run("dna", name, *user).stdout
        assert (text.count("cannot tell"), "dna background" in text) == (21, True)
