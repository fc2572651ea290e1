import tracemalloc

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from neurohdc import FHRREncoder, NeurohdcError, Recipe, hdc
from neurohdc.hdc.series import SeriesCodebook
from neurohdc.series.windows import Windows


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def equations(encoder, cases):
    """C for each case, in float64."""
    book, scaling = encoder.encoder_.codebook, encoder.encoder_.scaling
    sums = []
    for case in cases:
        values = (case.T.astype(float) - scaling.mean) / scaling.deviation
        m = np.exp(1j * (book.sensors + values[:, :, None] * book.base)).sum(axis=1)
        m = m / abs(m) if encoder.unit_steps else m
        sums.append((m * np.exp(1j * book.time_vectors(len(m)))).sum(axis=0))
    return np.array(sums)


def share_within_a_milliradian(angles, sums):
    return np.mean(abs(np.angle(sums * np.exp(-1j * angles))) < 0.001)


def test_the_papers_encoder_on_real_windows(uah_trips):
    windows = Recipe("hdc-ann", "paper").framing(uah_trips).cut(uah_trips[:4]).windows
    encoder, some = FHRREncoder().fit(windows), np.arange(0, len(windows), 80)
    angles = encoder.transform(windows)[some]
    assert angles.shape == (len(some), 2048)
    assert share_within_a_milliradian(angles, equations(encoder, windows[some].to_array())) > 0.99


@pytest.mark.parametrize("seed", range(24))
def test_any_setting_follows_the_equations(seed):
    rng = np.random.default_rng(seed)
    channels = rng.integers(1, 12)
    cases = [rng.standard_t(3, (channels, rng.integers(1, 70))) * 5 + 20 for _ in range(9)]
    encoder = FHRREncoder(
        dim=int(rng.choice([31, 64, 333])),
        scale=rng.choice([0.01, 1, 6, 15]),
        time=("random", "power", "none")[seed % 3],
        unit_steps=bool(seed % 2),
        random_state=seed,
    )
    sums = equations(encoder.fit(cases[:4]), cases)
    assert share_within_a_milliradian(encoder.transform(cases), sums) > 0.99
    parts = encoder.set_params(output="complex").fit(cases[:4]).transform(cases)
    assert np.percentile(abs(parts - np.hstack([sums.real, sums.imag])), 99) < 0.01
    assert len(encoder.get_feature_names_out()) == parts.shape[1]


@pytest.mark.parametrize("channels", [1, 8, 9, 10, 18, 40])
def test_no_sum_overflows_when_all_channels_point_the_same_way(channels):
    base, values = np.linspace(-18, 18, 48), np.linspace(-1, 1, 4001, dtype=np.float32)
    book = SeriesCodebook(np.zeros((channels, 48)), base, np.zeros((1, 48)), "none")
    spans, out = np.arange(4001)[:, None] + [0, 1], np.empty((4001, 96), np.float32)
    book.encode(np.tile(values[:, None], channels), spans, out, unit_steps=False)
    expected = np.exp(1j * values[:, None] * base)
    np.testing.assert_allclose((out[:, :48] + 1j * out[:, 48:]) / channels, expected, atol=3e-4)


def test_close_values_are_similar_as_the_scale_says():
    # BASE's angles are uniform, so the kernel is sinc(s · difference).
    gaps = np.array([0, 0.05, 0.1, 1 / 6, 0.25])
    angles = FHRREncoder(dim=8192, standardise=False).fit_transform(gaps[:, None, None])
    assert hdc.similarity(angles, angles[0]) == pytest.approx(np.sinc(6 * gaps), abs=0.03)


def test_what_each_time_code_makes_of_order():
    case = noise(3, 64)
    cases = np.array([case, np.roll(case, 1, axis=1), case[:, ::-1]])

    def similarities(time):
        angles = FHRREncoder(time=time, time_scale=8).fit_transform(cases)
        return hdc.similarity(angles[1:], angles[0])

    assert similarities("none") == pytest.approx(1)
    assert (similarities("random") < 0.3).all()
    shifted, reversed_ = similarities("power")
    assert shifted > 0.8 > 0.5 > reversed_


def test_steps_beyond_the_training_length_get_unrelated_time_vectors():
    times = FHRREncoder().fit(noise(2, 1, 5)).encoder_.codebook.time_vectors(17)
    assert abs(hdc.similarity(times[:, None], times) - np.eye(17)).max() < 0.1


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_vector_depends_on_neither_overlap_nor_order_nor_threads(jobs):
    rng = np.random.default_rng(1)
    starts = rng.integers(0, 5000, 300)
    spans = np.column_stack([starts, starts + rng.integers(1, 90, 300)])
    windows = Windows(noise(5100, 4).astype(np.float32), np.array([0, 5100]), spans)
    encoder = FHRREncoder(dim=70, output="complex", n_jobs=jobs).fit(windows)
    alone = [encoder.transform([windows.samples[start:stop].T])[0] for start, stop in spans]
    np.testing.assert_array_equal(encoder.transform(windows), alone)


def test_scaling_is_learned_from_the_training_cases_alone():
    samples = noise(200, 2).astype(np.float32)
    samples[100:] += 1000
    training = Windows(samples, np.array([0, 200]), np.array([[0, 60], [40, 100]]))
    scaling = FHRREncoder(dim=8).fit(training).encoder_.scaling
    assert scaling.mean == pytest.approx(samples[:100].mean(axis=0), abs=1e-6)


@pytest.mark.parametrize("standardise", [True, False])
def test_constant_and_extreme_values_give_finite_angles(standardise):
    encoder = FHRREncoder(dim=40, standardise=standardise).fit(np.ones((3, 2, 5)))
    angles = encoder.transform(np.array([0, 1e-40, 3e38, -3e38])[:, None, None] * np.ones((2, 5)))
    assert (abs(angles) <= np.float32(np.pi)).all()


@pytest.mark.parametrize("container", [np.asarray, list])
def test_100_000_windows_need_little_memory_besides_the_output(container):
    cases = container(np.broadcast_to(noise(9, 64), (100_000, 9, 64)))
    encoder = FHRREncoder(dim=32, n_jobs=2).fit(cases[:10])
    encoder.transform(cases[:1])
    tracemalloc.start()
    angles = encoder.transform(cases)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < angles.nbytes + 100e6
    np.testing.assert_array_equal(angles[-1], angles[0])


@pytest.mark.parametrize(
    "bad",
    [
        np.full((2, 3, 8), np.nan),
        np.full((2, 3, 8), 1e300),
        np.zeros((2, 4, 8)),
        np.zeros((3, 8)),
        np.zeros((0, 3, 8)),
        [np.zeros((3, 8)), np.zeros((2, 8))],
        [],
        "text",
    ],
)
def test_bad_input_is_refused_with_the_expected_shape(bad):
    with pytest.raises(NeurohdcError, match=r"\(cases, 3, time\)"):
        FHRREncoder(dim=8).fit(noise(2, 3, 8)).transform(bad)


@pytest.mark.parametrize(
    "setting", [{"dim": 0}, {"dim": 2.5}, {"scale": 0}, {"time": "cyclic"}, {"output": "bits"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(NeurohdcError, match=f"{next(iter(setting))} must be"):
        FHRREncoder(**setting).fit(noise(2, 3, 8))


def test_a_case_too_long_for_its_time_vectors_is_refused():
    with pytest.raises(NeurohdcError, match="32,768 samples"):
        FHRREncoder().fit(np.zeros((1, 1, 40_000)))


def test_it_is_a_transformer_that_saves_and_loads(tmp_path):
    X, y = noise(40, 2, 20) + np.tile([0, 3], 20)[:, None, None], np.tile(["low", "high"], 20)
    with pytest.raises(NotFittedError):
        FHRREncoder().transform(X)
    pipeline = make_pipeline(FHRREncoder(dim=128), RidgeClassifier())
    search = GridSearchCV(pipeline, {"fhrrencoder__scale": [1000, 0.5]}, cv=2).fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"fhrrencoder__scale": 0.5}, 1)
    encoder = search.best_estimator_[0]
    encoder.save(tmp_path / "encoder.npz")
    loaded = FHRREncoder.load(tmp_path / "encoder.npz")
    np.testing.assert_array_equal(loaded.transform(X), encoder.transform(X))
