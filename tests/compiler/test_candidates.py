"""The input code against its definition, and the training kernels against the graph."""

import numpy as np
import pytest

from neurohdc import Recipe, Trip
from neurohdc.backends import get_backend
from neurohdc.compiler.spike_code import SpikeCode
from neurohdc.errors import InputError
from neurohdc.estimators.spiking_encoder import EncoderSettings, SpikingEncoder, draw_candidates
from neurohdc.estimators.training.selection import Budget
from neurohdc.series.windows import Windows, as_windows

WALKS = np.random.default_rng(0).normal(size=(3, 2, 200)).cumsum(axis=2)
CASES = as_windows(WALKS)
LAYOUTS = {
    "cases": CASES,
    "events": as_windows(WALKS % 3 < 1),
    **{
        name: Windows(CASES.samples, CASES.episodes, np.arange(0, 600, 20)[:, None] + [0, length])
        for name, length in (("windows", 20), ("steps", 1))
    },
}


def test_the_changes_add_up_to_the_signal():
    code = SpikeCode.fit(CASES, cases=False)
    signals = code.signals(CASES)[:200]
    sent = signals[:, :2].cumsum(axis=0) * code.step + WALKS[0, :, 0]
    assert (abs(sent - WALKS[0].T) / code.step).mean() < 1
    levels = np.rint((WALKS[0].T - code.centre) / code.deviation * 10).clip(-31, 31)
    np.testing.assert_array_equal(signals[:, 2:], 4 * levels)


def test_a_constant_sends_only_a_rare_level():
    code = SpikeCode.fit(CASES, cases=False, level_every=4)
    spikes = code.encode(as_windows(np.full((1, 2, 320), 30.0)))[0]
    assert len(spikes.sources) == 2 * 320 // 32


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_stream_and_the_training_kernels_give_the_graphs_spikes(layout):
    windows = LAYOUTS[layout]
    candidates = draw_candidates(windows, np.random.default_rng(0), EncoderSettings(60, memory=9))
    encoder = SpikingEncoder.keeping(candidates, np.arange(len(candidates)))
    rates, raster = candidates.rates(windows), encoder.raster(windows)
    assert 0.02 < rates.mean() < 0.6
    np.testing.assert_array_equal(encoder.rates(windows), rates)
    np.testing.assert_allclose([raster[a:b].mean(axis=0) for a, b in windows.spans], rates, 1e-6)

    spikes, stream, sent = encoder.code.encode(windows)[0], encoder.code.stream(), []
    for series in np.split(windows.samples, windows.episodes[1:-1]):
        stream.reset()
        sent += [stream.push(sample[None]) for sample in series]
    np.testing.assert_array_equal(np.concatenate(sent), spikes.sources)
    np.testing.assert_array_equal(list(map(len, sent)), np.diff(spikes.offsets))


@pytest.mark.parametrize("target", ["loihi1", "loihi2"])
@pytest.mark.parametrize("layout", ["cases", "windows"])
def test_the_summing_head_is_the_linear_map(layout, target):
    windows, rng = LAYOUTS[layout], np.random.default_rng(0)
    encoder = SpikingEncoder.fit(windows, rng, Budget(40, 200), EncoderSettings(100, memory=9))
    rates, weights = encoder.rates(windows), rng.integers(-127, 128, (encoder.size, 3)) / 100
    weights[0, 0] = 1.27
    network = encoder.summed(weights, np.arange(3.0), rates.mean(axis=0))
    assert 30 < encoder.size <= 40
    found = network.run(windows, get_backend(), target)[0]
    np.testing.assert_allclose(found, rates @ weights + np.arange(3), atol=0.003)


@pytest.mark.parametrize("rate", [0.1, 1, 10, 100])
def test_no_time_constant_exceeds_30_seconds(rate):
    noise = np.random.default_rng(0).normal(size=1500)
    trips = [
        Trip(label, rate, np.arange(1500) / rate, {"x": noise * size}, label)
        for label, size in (("calm", 1), ("rough", 3))
    ]
    model = Recipe(window=40 / rate, params={"n_neurons": 30}).train(trips)
    for layer in model.network.graph().layers:
        slowest = min(layer.current_decay + 1, layer.voltage_decay)
        assert -1 / np.log1p(-slowest / 4096) / rate <= 30
    if rate < 100:
        with pytest.raises(InputError, match="which is 30 s"):
            Recipe(window=40 / rate, params={"memory": 31 * rate}).train(trips)
