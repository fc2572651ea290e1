"""A channel with a huge offset, such as a counter, gives what it gives without one."""

from dataclasses import replace

import numpy as np
import pytest

from neurohdc import Recipe, Stream, StyleModel, Trip, read_trips

OFFSET = 1.7e9
NOISE = np.random.default_rng(0).normal(size=(24, 200)).round(3)
LABELS = ["low", "high"] * 12


def from_memory(offset, folder):
    return [
        Trip(f"t{i}", 10, np.arange(200) / 10, {"x": noise + offset + 3 * (i % 2)}, LABELS[i])
        for i, noise in enumerate(NOISE)
    ]


def from_a_ts_file(offset, folder):
    rows = [
        ",".join(map(str, trip.channels["x"].tolist())) + f":{trip.label}\n"
        for trip in from_memory(offset, folder)
    ]
    (folder / "x.ts").write_text("@classLabel true low high\n@data\n" + "".join(rows))
    return read_trips(folder / "x.ts")


@pytest.mark.parametrize("make", [from_memory, from_a_ts_file])
def test_an_offset_changes_no_decision(make, tmp_path):
    found = []
    for offset in (0, OFFSET):
        trips = make(offset, tmp_path)
        Recipe(window=5, params={"n_neurons": 64}).train(trips[:16]).save(tmp_path / "m.npz")
        found.append(StyleModel.load(tmp_path / "m.npz").predict(trips[16:]))
        assert list(found[-1].trip_labels.values()) == LABELS[16:]
    np.testing.assert_allclose(found[0].probabilities, found[1].probabilities, atol=0.02)


def test_a_stream_and_a_hole_at_the_start_keep_the_origin(tmp_path):
    trips = from_memory(OFFSET, tmp_path)
    model = Recipe(window=5, params={"n_neurons": 64}).train(trips[:16])
    values = np.append(np.nan, trips[17].channels["x"][1:])
    expected = model.predict(replace(trips[17], channels={"x": values})).decisions()
    assert {decision.label for decision in expected} == {"high"}
    assert list(filter(None, map(Stream(model).push, values[:, None]))) == expected
