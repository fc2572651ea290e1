"""However a drive is written, it gets the same decisions, or a refusal that names the cause."""

import json

import numpy as np
import pandas as pd
import pytest
from support.cli import run

from neurohdc import read_trips
from neurohdc.errors import InputError
from neurohdc.models.pretrained import pretrained

UNITS = {
    "acceleration": {"m/s2": 1, "g": 9.80665},
    "yaw_rate": {"rad/s": 1, "deg/s": np.pi / 180},
    "speed": {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704},
}
ONLY_IF_NAMED = {"acceleration": {"mg": 0.00980665}, "yaw_rate": {}, "speed": {"kn": 1852 / 3600}}
START = pd.Timestamp("2025-03-01 23:59:30")


def dates(time, spelling):
    return (START + pd.to_timedelta((time * 1000).round(), "ms")).strftime(spelling)


CLOCKS = [
    ("s", lambda time: time),
    ("ms", lambda time: (time * 1000).round()),
    ("s", lambda time: time + 1.7e9),
    ("ms", lambda time: (time * 1000).round() + 1.7e12),
    (None, lambda time: dates(time, "%Y-%m-%dT%H:%M:%S.%f")),
    (None, lambda time: dates(time, "%d.%m.%Y %H:%M:%S.%f")),
    (None, lambda time: dates(time, "%M:%S.%f")),
    (None, lambda time: dates(time, "%H:%M:%S")),
]
FILES = {
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "b.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
    "a.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "a.txt": lambda table, path: table.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
}
STREAMS = {
    "stream": lambda table: table.to_csv(index=False),
    "JSON stream": lambda table: table.to_json(orient="records", lines=True, double_precision=15),
}
FORMS = [*FILES, *STREAMS, "DataFrame"]


def spelled(trip, rng, named):
    def header(name, unit):
        return f"{name} ({unit})" if named and unit else name

    unit, clock = CLOCKS[rng.integers(len(CLOCKS))]
    columns = {header(str(rng.choice(["time", "ts", "Timestamp"])), unit): clock(trip.time[:800])}
    for kind, units in UNITS.items():
        units = units | ONLY_IF_NAMED[kind] if named else units
        unit = str(rng.choice(list(units)))
        for name in ("longitudinal", "lateral") if kind == "acceleration" else (kind,):
            columns[header(name, unit)] = trip.channels[name][:800] / units[unit]
    return pd.DataFrame(columns)


def decide(table, form, folder):
    if form in STREAMS:
        result = run("stream", input=STREAMS[form](table))
        if result.exit_code:
            assert (result.exit_code, result.stdout) == (2, "")
            raise InputError(result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()]
    if form in FILES:
        FILES[form](table, folder / form)
    found = read_trips(folder / form if form in FILES else table)
    return [decision._asdict() for decision in pretrained("phone").predict(found).decisions()]


@pytest.mark.parametrize("form", FORMS)
def test_the_same_decisions_or_a_refusal(trips, form, tmp_path):
    rng, refusals = np.random.default_rng(FORMS.index(form)), []
    for named in (True, False, False, False, False):
        trip = trips[rng.integers(len(trips))]
        expected = pretrained("phone").predict([trip]).decisions()[:3]
        try:
            found = decide(spelled(trip, rng, named), form, tmp_path)
        except InputError as error:
            refusals.append((named, "has no unit" in str(error) and "--column" in str(error)))
            continue
        assert [each["label"] for each in found] == [each.label for each in expected]
        for ours, theirs in zip(found, expected, strict=True):
            assert ours["end"] - found[0]["start"] == pytest.approx(theirs.end)
            assert ours["confidence"] == pytest.approx(theirs.confidence, abs=0.02)
    assert set(refusals) <= {(False, True)}
    assert len(refusals) < 4
