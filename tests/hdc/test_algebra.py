import numpy as np
import pytest

from neurohdc import hdc
from neurohdc.errors import InputError

DIM = 4096


def phasors(angles):
    return np.exp(1j * angles)


@pytest.mark.parametrize("seed", range(5))
def test_operations_are_those_of_unit_complex_numbers(seed):
    a, b, c = hdc.random_vectors(3, DIM, seed)
    np.testing.assert_allclose(phasors(hdc.bind(a, b)), phasors(a) * phasors(b), atol=1e-12)
    np.testing.assert_allclose(phasors(hdc.unbind(a, b)), phasors(a) / phasors(b), atol=1e-12)
    np.testing.assert_allclose(hdc.bundle([a, b, c]), np.angle(phasors(np.array([a, b, c])).sum(0)))
    np.testing.assert_allclose(phasors(hdc.fractional_bind(a, 2.5)), phasors(a) ** 2.5, atol=1e-12)
    assert hdc.similarity(a, b) == pytest.approx(np.vdot(phasors(a), phasors(b)).real / DIM)
    for angles in (a, hdc.bind(a, b), hdc.unbind(a, b), hdc.fractional_bind(a, -7.3)):
        assert -np.pi < angles.min() < angles.max() <= np.pi


def test_similarity_of_fractional_powers_is_a_sinc():
    powers = np.linspace(0, 3, 13)
    vectors = hdc.fractional_bind(hdc.random_vectors(1, 40_000, 0)[0], powers)
    np.testing.assert_allclose(hdc.similarity(vectors, vectors[0]), np.sinc(powers), atol=0.02)


def test_permutation_hides_a_vector_and_can_be_undone():
    vector = hdc.random_vectors(1, DIM, 0)[0]
    assert abs(hdc.similarity(hdc.permute(vector, 3), vector)) < 0.05
    np.testing.assert_array_equal(hdc.permute(hdc.permute(vector, 3), -3), vector)


def test_clean_up_recalls_every_value_of_a_record():
    keys, values = hdc.random_vectors(20, DIM, 1), hdc.random_vectors(20, DIM, 2)
    record, memory = hdc.bundle(hdc.bind(keys, values)), hdc.CleanupMemory(dict(enumerate(values)))
    assert [memory.recall(hdc.unbind(record, key))[0] for key in keys] == list(range(20))


def test_unequal_dimensions_are_refused():
    with pytest.raises(InputError, match="8 and 1"):
        hdc.bind(np.zeros(8), np.zeros(1))
    with pytest.raises(InputError, match="one dimension"):
        hdc.CleanupMemory({"a": np.zeros(8), "b": np.zeros(9)})


def test_clean_up_grows_replaces_and_recalls_a_batch_as_it_does_one():
    vectors, memory = hdc.random_vectors(40, 256, 1), hdc.CleanupMemory()
    with pytest.raises(InputError, match="empty"):
        memory.recall(vectors[0])
    for name, vector in [(7, vectors[0]), *enumerate(vectors)]:
        memory.add(name, vector)
    with pytest.raises(InputError, match="finite"):
        memory.add("bad", vectors[0] * np.nan)
    assert (len(memory), 7 in memory, "bad" in memory) == (40, True, False)
    noisy = vectors + np.random.default_rng(0).normal(0, 1, vectors.shape)
    names, scores = memory.recall_many(noisy)
    assert names == list(range(40))
    assert scores == pytest.approx(hdc.similarity(noisy, vectors))
    assert memory.recall(noisy[3]) == (3, pytest.approx(scores[3]))
