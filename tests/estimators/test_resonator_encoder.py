import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support.reference import reference_rasters

from neurohdc import Recipe, ResonatorEncoder
from neurohdc.compiler.resonators import STATE_LIMIT
from neurohdc.errors import InputError
from neurohdc.graph import check_fit
from neurohdc.series.windows import as_windows


def walks(seed, cases=12, channels=3, length=40):
    return np.random.default_rng(seed).normal(size=(cases, channels, length)).cumsum(axis=2)


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def float_sums(encoder, cases):
    """The paper's equations, from the codebook alone."""
    book, scaling = encoder.reference_.encoder_.codebook, encoder.reference_.encoder_.scaling
    sums = []
    for case in cases:
        values = (case.T - scaling.mean) / scaling.deviation
        steps = np.exp(1j * (book.sensors + values[:, :, None] * book.base)).sum(axis=1)
        sums.append(
            (steps * np.exp(1j * np.arange(len(steps))[:, None] * book.time[0])).sum(axis=0)
        )
    return np.hstack([np.real(sums), np.imag(sums)])


@pytest.mark.parametrize("scale", [2, 6])
def test_vectors_from_lava_match_the_float_sum_on_real_windows(uah_trips, scale):
    pytest.importorskip("lava")
    cut = Recipe(sensors="paper", window=6.4).framing(uah_trips).cut(uah_trips)
    encoder = ResonatorEncoder(dim=512, scale=scale, output="complex")
    encoder.fit(cut.windows[cut.drivers != "D1"])
    windows = cut.windows[np.flatnonzero(cut.drivers == "D1")[::20]]
    assert set(windows.lengths) == {64}
    exact, spiking = float_sums(encoder, windows.to_array()), encoder.transform(windows)
    mean = exact.mean(axis=0)
    assert cosines(spiking - mean, exact - mean).mean() >= 0.95
    assert check_fit(encoder.bank_.graph).fits
    if scale == 2:
        np.testing.assert_array_equal(encoder.transform(windows[::16], "lava"), spiking[::16])


@pytest.mark.parametrize("time_scale", [0.5, 4, 40, 300])
def test_the_sum_is_right_in_size_and_phase_at_every_frequency(time_scale):
    """Cases longer than any in training go through the bank in several blocks."""
    encoder = ResonatorEncoder(128, 2, time_scale, "complex", levels=200).fit(walks(0))
    cases = [case[:, :length] for case, length in zip(walks(0), [1, 2, 17, 40], strict=False)]
    cases += [np.tile(walks(0)[5], 3)[:, :length] for length in (41, 80, 113)]
    exact = float_sums(encoder, cases)
    errors = np.linalg.norm(encoder.transform(cases) - exact, axis=1)
    rounding = 0.5 * np.sqrt(128)  # shows in the shortest cases, whose states are small
    assert (errors < 0.1 * np.linalg.norm(exact, axis=1) + rounding).all()


@pytest.mark.parametrize(("channels", "length"), [(1, 600), (9, 64), (22, 600), (300, 9)])
def test_the_worst_input_does_not_overflow(channels, length):
    encoder = ResonatorEncoder(dim=4, scale=6, time_scale=0.01).fit(walks(0, 2, channels, length))
    bank, levels = encoder.bank_, encoder.bank_.code.levels
    # For neuron 0, the level of each channel whose weight is closest to the real axis.
    best = bank.layer.synapses.to_dense()[:, 0].reshape(channels, levels).argmax(axis=1)
    values = np.column_stack([bank.code.edges, bank.code.edges[:, -1] + 1])[range(channels), best]
    blocks, _ = bank.blocks(as_windows([np.tile(values[:, None], length)]))
    parts = ["resonators.current", "resonators.voltage"]
    peak = np.abs(reference_rasters(bank.graph, bank.encode(blocks[:1]), parts)).max()
    assert 0.7 * STATE_LIMIT < peak <= STATE_LIMIT


def test_the_bank_refuses_an_episode_that_could_overflow():
    bank = ResonatorEncoder(dim=8).fit(walks(0)).bank_
    with pytest.raises(InputError, match="41 samples could overflow"):
        bank.encode(as_windows(walks(0, length=41)))


def test_it_tells_order_apart_in_a_pipeline():
    rng = np.random.default_rng(0)
    X = np.linspace(-2, 2, 20) + rng.normal(size=(40, 2, 20))
    X[::2] = X[::2, :, ::-1]
    pipeline = make_pipeline(ResonatorEncoder(dim=128, output="complex"), RidgeClassifier())
    assert cross_val_score(pipeline, X, np.tile(["down", "up"], 20), cv=2).min() >= 0.9


def test_angles_and_storage(tmp_path):
    X = walks(1)
    encoder = ResonatorEncoder(dim=32).fit(X)
    real, imaginary = np.hsplit(clone(encoder).set_params(output="complex").fit_transform(X), 2)
    angles = encoder.transform(X)
    np.testing.assert_allclose(angles, np.arctan2(imaginary, real), atol=1e-5)
    assert (angles.dtype, len(encoder.get_feature_names_out())) == (np.float32, 32)
    encoder.save(tmp_path / "encoder.npz")
    np.testing.assert_array_equal(
        ResonatorEncoder.load(tmp_path / "encoder.npz").transform(X), angles
    )


def test_runs_of_any_size_give_the_same_vectors(monkeypatch):
    encoder, X = ResonatorEncoder(dim=32).fit(walks(1)), walks(2, length=90)
    whole = encoder.transform(X)
    monkeypatch.setattr("neurohdc.estimators.resonator_encoder._RASTER_VALUES_IN_A_RUN", 12_000)
    np.testing.assert_array_equal(encoder.transform(X), whole)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 8}, "alias"),
        ({"levels": 99.5}, "levels must be an integer"),
        ({"scale": 1e9}, "synapses; lower dim or scale"),
        ({"dim": 0}, "dim must be"),
        ({"output": "spikes"}, "output must be"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        ResonatorEncoder(**settings).fit(walks(0))


def test_bad_input_is_refused():
    with pytest.raises(NotFittedError):
        ResonatorEncoder().transform(walks(0))
    encoder = ResonatorEncoder(dim=8).fit(walks(0))
    for bad in (walks(0, channels=2), walks(0)[0], walks(0) * np.nan):
        with pytest.raises(InputError, match=r"\(cases, 3, time\)"):
            encoder.transform(bad)
    with pytest.raises(InputError, match="2,000 channels could overflow"):
        ResonatorEncoder(dim=2).fit(walks(0, 2, 2000, 2))
