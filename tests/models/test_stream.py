import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.trips import only_rows, with_channels

from neurohdc import Recipe, Stream, pretrained, read_trips
from neurohdc.errors import InputError
from neurohdc.models.resampled_stream import ResampledStream


def rows_of(trip, channels):
    return np.column_stack([trip.channels[name] for name in channels])


def streamed(stream, trip):
    handled = np.zeros(len(trip.time), bool) if trip.handled is None else trip.handled
    samples = zip(rows_of(trip, stream.channels), trip.time, handled, strict=True)
    return [decision for sample in samples if (decision := stream.push(*sample))]


def eventful(trip):
    """With a gap of one sample, a long one, a lost GPS, a crawl and a phone that is picked up."""
    index = np.arange(len(trip.time))
    factor = np.select([abs(index - 2400) < 250, abs(index - 3600) < 400], [np.nan, 0.1], 1)
    trip = with_channels(trip, speed=lambda speed: speed * factor)
    trip = replace(trip, handled=abs(index - 4700) < 20)
    return only_rows(trip, (index != 777) & (abs(index - 1700) > 100))


@pytest.mark.parametrize("target", ["loihi2", "loihi1"])
def test_a_real_trip_gets_the_decisions_of_the_batch_path(uah_trips, target):
    trip, model = eventful(uah_trips[2]), pretrained("all")
    expected = model.predict([trip], target=target).decisions()
    assert len({decision.reason for decision in expected}) >= 4
    assert streamed(Stream(model, target), trip) == expected


@pytest.mark.parametrize(
    ("window", "hop", "params"),
    [(6.4, 0.1, {}), (2, 7.3, {}), (0.1, 0.1, {}), (5, 1.7, {"chain": True, "levels": 8})],
)
def test_any_framing_and_input_code_matches_the_batch_path(trips, window, hop, params):
    recipe = Recipe(sensors="phone", window=window, hop=hop, params={"n_neurons": 32, **params})
    model = recipe.train([only_rows(trip, slice(300)) for trip in trips[:6]])
    trip = only_rows(trips[-1], np.r_[:150, 153:400, 500:510, 700:900])
    stream = Stream(model)
    assert streamed(stream, trip) == model.predict([trip]).decisions()
    stream.reset()
    assert streamed(stream, trip) == model.predict([trip]).decisions()


def test_with_a_confidence_a_window_ends_when_the_evidence_is_enough(model, trips):
    trip, stream = trips[0], Stream(model, abstain=False, confidence=0.9)
    decisions = streamed(stream, trip)
    spans = np.rint(np.array([(each.start, each.end) for each in decisions]) * 10).astype(int)
    spans -= spans[0, 0]
    assert (spans[1:, 0] == spans[:-1, 1]).all()
    assert np.diff(spans).mean() < 300
    assert {decision.label for decision in decisions} == {trip.label}
    assert all(d.confidence >= 0.9 or d.end - d.start > 59.9 for d in decisions)

    windows = replace(model.framing.cut([trip]).windows, spans=spans[:, :1] + [0, 600])
    fitting = windows.spans[:, 1] <= len(trip.time)
    steps = model.network.run_early(windows[fitting], 0.9)[1]
    assert steps.tolist() == np.diff(spans)[fitting, 0].tolist()

    uneven = ResampledStream(model, abstain=False, confidence=0.9)
    rows = zip(rows_of(trip, stream.channels), trip.time, strict=True)
    assert [each for row in rows for each in uneven.push(*row)] + uneven.finish() == decisions
    with pytest.raises(InputError, match="confidence must be above 0 and below 1"):
        Stream(model, confidence=90)


def test_a_decision_comes_with_the_last_sample_of_its_window(model, trips):
    stream = Stream(model, abstain=False)
    named = pd.DataFrame(trips[0].channels).to_dict("records")
    deciding = [index for index, sample in enumerate(named[:800]) if stream.push(sample)]
    assert deciding == [599, 699, 799]


@pytest.mark.parametrize("kind", [Stream, ResampledStream])
def test_memory_stays_constant(model, trips, kind):
    stream = kind(model)
    rows = rows_of(trips[0], stream.channels)[:1500]
    held = []
    tracemalloc.start()
    for _ in range(3):
        for row in rows:
            stream.push(row)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] - held[1] < 4 * len(rows)


def test_bad_samples_are_refused_and_change_nothing(model, trips):
    stream = Stream(model)
    rows = rows_of(trips[0], stream.channels)
    stream.push(rows[0], 0.0)
    for sample, time, message in [
        ({"speed": 3}, None, "lacks the channel"),
        ([1.0], None, "one number for each of"),
        (["fast"] * rows.shape[1], None, "one number for each of"),
        (None, None, "one number for each of"),
        (rows[1], -5.0, "time goes from"),
        (rows[1], 0.01, "one sample every 0.1 s"),
        (rows[1], np.nan, "number of seconds"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.push(sample, time)
    decisions = [decision for row in rows[1:] if (decision := stream.push(row))]
    assert decisions == model.predict(trips[:1]).decisions()


@pytest.mark.parametrize("kind", [Stream, ResampledStream])
def test_too_slow_a_rate_is_named(model, kind):
    stream = kind(model)
    with pytest.raises(InputError, match="come at 1 Hz"):
        [stream.push(np.ones(len(stream.channels)), second) for second in range(20)]


@pytest.mark.parametrize(
    ("rate", "jitter", "origin"), [(10, 0, 7.9), (10, 0.01, 0), (25, 0, 1.7e9), (100, 0, 0.03)]
)
def test_uneven_rows_get_the_decisions_of_the_same_table(uah_trips, rate, jitter, origin):
    trip, model = uah_trips[3], pretrained("phone")
    stream = ResampledStream(model)
    time = np.arange(0, 260, 1 / rate)
    # A dropout that is bridged, a short gap, and one that outlasts the resampler's memory.
    time = time[(abs(time - 30) > 0.5) & (abs(time - 85) > 2) & (abs(time - 170) > 9)]
    time += np.random.default_rng(0).uniform(-jitter, jitter, len(time)) + jitter
    columns = {
        n: np.interp(time, trip.time - trip.time[0], trip.channels[n]) for n in stream.channels
    }
    table = pd.DataFrame({"time": time + origin, **columns})
    decisions = [each for row in table.to_dict("records") for each in stream.push(row)]
    assert decisions + stream.finish() == model.predict(read_trips(table)).decisions()
    assert len(decisions) >= 5
