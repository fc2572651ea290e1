from dataclasses import replace

import numpy as np
import pytest

from neurohdc.backends import get_backend
from neurohdc.dna.detectors.likeness import directions
from neurohdc.dna.embedders.cnn_lstm import triplet_loss
from neurohdc.dna.features import MOTION
from neurohdc.dna.model import DnaModel
from neurohdc.dna.recipe import DnaRecipe
from neurohdc.errors import InputError
from neurohdc.evaluation.dna.costs import operations_per_segment
from neurohdc.evaluation.dna.leakage import measure_leakage
from neurohdc.models.style import StyleModel
from neurohdc.models.trip_model import TripModel


def rows_of(trip, rows, **changes):
    channels = {name: values[rows] for name, values in trip.channels.items()}
    return replace(trip, time=trip.time[rows], channels=channels, **changes)


def calm_and_rough(fleet, gain=5):
    trips = [rows_of(trip, slice(2400)) for trip in fleet[:8]]
    return trips[:4], [
        replace(t, driver="rough", channels={name: gain * t.channels[name] for name in MOTION})
        for t in trips[4:]
    ]


def test_dna_is_the_readout_of_the_stored_integer_network(dna_model, dna_model_path, fleet):
    stored = TripModel.load(dna_model_path, spiking=True)
    spikes, _ = stored.network.encode(stored.framing.cut(fleet[:1]).windows)
    voltages = get_backend().run(stored.network.graph("loihi1"), spikes).outputs[-1]
    first = stored.network.readout(voltages[:2400].sum(axis=0)[None], np.array([2400]))
    loaded = DnaModel.load(dna_model_path)
    dna = loaded.embed(fleet[:1])[0]
    assert (dna.values.shape, dna.start.tolist(), dna.end.tolist()) == (
        (2, 50),
        [0, 60],
        [240, 300],
    )
    np.testing.assert_allclose(dna.values[:1], first, atol=1e-5)
    assert loaded.name == dna_model.name


def test_a_dna_model_is_no_style_model(dna_model_path, model_path):
    with pytest.raises(InputError, match="is a dna model"):
        StyleModel.load(dna_model_path)
    with pytest.raises(InputError, match="is a style model"):
        DnaModel.load(model_path)


def test_offsets_mounts_and_vibration_are_removed(dna_model, fleet):
    dna = [each.values for each in dna_model.embed(fleet[:16])]
    leakage = measure_leakage(dna_model, fleet[:16], dna, np.random.default_rng(0))
    assert leakage["shift_by_offset"] < 0.001
    assert 0 < leakage["shift_by_twist"] < 0.1
    assert 0 < leakage["shift_by_vibration"] < 0.1


def test_short_trips_and_gaps_get_segments_that_cross_no_gap(dna_model, fleet):
    broken = rows_of(fleet[0], np.r_[0:1000, 1200:1300, 1500:3000])
    short, gapped = dna_model.embed([rows_of(fleet[0], slice(200)), broken])
    assert (short.end.tolist(), short.is_long_enough) == ([20], False)
    assert (gapped.start.tolist(), gapped.end.tolist()) == ([0, 150], [100, 300])


def test_faster_trips_are_resampled_and_slower_ones_refused(dna_model, fleet):
    twice = np.arange(6000) // 2
    fast = replace(rows_of(fleet[0], twice), time=np.arange(6000) / 20, rate=20.0)
    same, resampled = directions([each.values for each in dna_model.embed([fleet[0], fast])])
    assert same @ resampled > 0.9
    with pytest.raises(InputError, match="sampled at 1 Hz, but the embedder needs 10 Hz"):
        dna_model.embed([rows_of(fleet[0], slice(None, None, 10), rate=1.0)])


@pytest.mark.parametrize(
    ("held", "every_channel", "used"),
    [
        ([*MOTION, "speed", "vertical", "rpm"], False, MOTION),
        ([*MOTION, "rpm", "brake"], True, [*MOTION, "rpm"]),
        (["longitudinal", "lateral", "vertical", "rpm"], False, MOTION[:2]),
        (["longitudinal", "vertical", "rpm"], False, ["longitudinal", "rpm"]),
        (["vertical", "rpm"], False, ["vertical", "rpm"]),
    ],
)
def test_other_channels_are_used_only_if_asked_for_or_needed(fleet, held, every_channel, used):
    channels = {**fleet[0].channels, "rpm": fleet[0].channels["speed"]}
    channels["brake"] = -3.6 * channels["longitudinal"]
    trip = replace(fleet[0], channels={name: channels[name] for name in held})
    assert DnaRecipe(every_channel=every_channel).framing([trip]).channels == list(used)


def test_the_slowest_trip_sets_the_rate_and_then_speed_gives_acceleration(fleet):
    framing = DnaRecipe().framing([fleet[0], rows_of(fleet[1], slice(None, None, 10), rate=1.0)])
    assert (framing.rate, framing.channels[0]) == (1, "speed")
    assert [feature.channel for feature in framing.features if not feature.baseline] == ["speed"]
    alone = rows_of(fleet[1], slice(None, None, 10), rate=1.0).only(["speed"])
    assert DnaRecipe().framing([alone]).features == tuple(
        f for f in framing.features if f.channel == "speed"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "rnn"}, "kind must be one of"),
        ({"neurons": 10}, "at least 50 neurons"),
        ({"neurons": 0}, "neurons must be"),
        ({"cutoff": float("nan")}, "cutoff must be"),
        ({"loss": "triplet"}, "setting of the cnn-lstm"),
        ({"kind": "cnn-lstm", "loss": "hinge"}, "loss must be one of"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DnaRecipe(**settings)


def test_training_needs_two_known_drivers(fleet):
    with pytest.raises(InputError, match="at least 2 drivers, but has only D1"):
        DnaRecipe().train(fleet[:8])
    with pytest.raises(InputError, match="has no driver"):
        DnaRecipe().train([replace(fleet[0], driver=None), *fleet[8:10]])


@pytest.mark.filterwarnings("ignore:non-integer arguments")
def test_triplet_loss_is_learned(fleet):
    pytest.importorskip("tensorflow")
    values = np.float32([[1, 0], [0, 2], [-1, 0], [-3, 0]])
    np.testing.assert_allclose(
        triplet_loss(np.array([0, 0, 1, 1]), values), [0, 0.3, 0, 0], atol=1e-6
    )
    calm, rough = calm_and_rough(fleet, gain=1.5)
    losses = DnaRecipe("cnn-lstm", epochs=8, loss="triplet").train(calm + rough).embedder.losses
    assert losses[-1] < losses[0] / 2


@pytest.mark.filterwarnings("ignore:non-integer arguments")  # from inside Keras
def test_cnn_lstm_learns_and_is_stored_as_plain_data(fleet, dna_model, tmp_path):
    pytest.importorskip("tensorflow")
    calm, rough = calm_and_rough(fleet)
    model = DnaRecipe("cnn-lstm", epochs=8).train(calm + rough)
    assert model.embedder.losses[-1] < 0.6 * model.embedder.losses[0]
    model.save(tmp_path / "cnn.npz")
    loaded = DnaModel.load(tmp_path / "cnn.npz")
    expected = sorted(values[0, 0] for values in model.background.cohort)
    dna = loaded.embed(calm + rough)
    np.testing.assert_allclose(sorted(each.values[0, 0] for each in dna), expected, atol=1e-4)
    assert (dna[0].values.shape, dna[0].backend) == ((1, 50), "cpu")
    assert loaded.embedder.keras.count_params() == pytest.approx(2e6, rel=0.05)
    convolutions = 128 * 3 * 32 * (3 + 64) + 64 * 5 * 64 * (32 + 128) + 32 * 7 * 128 * (64 + 256)
    column = convolutions + 16 * 9 * 256 * (128 + 512) + 16 * 4 * 128 * (256 + 128)
    assert operations_per_segment(loaded, calm) == 10 * column + 128 * 50
    assert 20 * operations_per_segment(dna_model, calm) < 10 * column
    with pytest.raises(InputError, match="no spiking network"):
        TripModel.load(tmp_path / "cnn.npz", spiking=True)
