"""The paper's encoder as one would write it with care in other libraries.

Each takes standardised windows shaped (cases, time, channels) and the codebook's angles, works in
float32, and returns the angles of C. This module imports NumPy alone, so that the environment
that has torch can load it.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ...parallel import thread_map

Encode = Callable[[np.ndarray], np.ndarray]

_BATCH_SIZES = (1, 4, 16)
_NUMPY_STEPS_AT_ONCE = 4


def exact(
    cases: np.ndarray, sensors: np.ndarray, base: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """The equations, in float64."""
    steps = (np.exp(1j * (case[..., None].astype(float) * base + sensors)).sum(1) for case in cases)
    return np.array([np.angle(np.exp(1j * (np.angle(m) + times)).sum(axis=0)) for m in steps])


def numpy_encoder(sensors: np.ndarray, base: np.ndarray, times: np.ndarray) -> Encode:
    """Real sines and cosines, which NumPy vectorises, on blocks that stay in the cache."""
    time_cos, time_sin = np.cos(times), np.sin(times)

    def encode_case(case: np.ndarray) -> np.ndarray:
        real, imaginary = np.empty((2, *times.shape), np.float32)
        for start in range(0, len(case), _NUMPY_STEPS_AT_ONCE):
            steps = slice(start, start + _NUMPY_STEPS_AT_ONCE)
            phases = case[steps, :, None] * base
            phases += sensors
            np.cos(phases).sum(axis=1, out=real[steps])
            np.sin(phases, out=phases).sum(axis=1, out=imaginary[steps])
        gain = 1 / np.sqrt(real * real + imaginary * imaginary)
        real *= gain
        imaginary *= gain
        return np.arctan2(
            (real * time_sin + imaginary * time_cos).sum(axis=0),
            (real * time_cos - imaginary * time_sin).sum(axis=0),
        )

    return lambda cases: np.array([encode_case(case) for case in cases])


def tensorflow_encoder(tf: Any, sensors: np.ndarray, base: np.ndarray, times: np.ndarray) -> Encode:
    """One traced graph. XLA is left off, as it makes sines slower on a CPU."""
    time_cos, time_sin = np.cos(times), np.sin(times)

    @tf.function(input_signature=[tf.TensorSpec([None, len(times), len(sensors)])], autograph=False)
    def encode(cases: Any) -> Any:
        phases = cases[..., None] * base + sensors
        real, imaginary = (tf.reduce_sum(part(phases), axis=2) for part in (tf.cos, tf.sin))
        gain = tf.math.rsqrt(real * real + imaginary * imaginary)
        real, imaginary = real * gain, imaginary * gain
        return tf.atan2(
            tf.reduce_sum(real * time_sin + imaginary * time_cos, axis=1),
            tf.reduce_sum(real * time_cos - imaginary * time_sin, axis=1),
        )

    return lambda cases: encode(cases).numpy()


def time_torchhd(cases: np.ndarray, codebook: list[np.ndarray], threads: int) -> dict[str, Any]:
    """`time_encoder` for torchhd's own embedding and algebra."""
    import torch
    import torchhd

    torch.set_num_threads(threads)
    sensors, base, times = map(torch.from_numpy, codebook)
    sensors, times = (torch.exp(1j * x).as_subclass(torchhd.FHRRTensor) for x in (sensors, times))
    power = torchhd.embeddings.FractionalPower(1, len(base), vsa="FHRR")
    power.weight.data.copy_(base[:, None])

    def encode(batch: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            steps = torchhd.hash_table(sensors, power(torch.from_numpy(batch)[..., None]))
            return torchhd.hash_table(times, steps.sgn()).angle().numpy()

    return time_encoder(encode, cases, 1)


def time_encoder(encode: Encode, cases: np.ndarray, threads: int) -> dict[str, Any]:
    """The angles, and the windows a second at the batch size that suits ``encode`` best.

    Batches are spread over ``threads``.
    """
    rates = []
    for size in _BATCH_SIZES:
        batches = [cases[start : start + size] for start in range(0, len(cases), size)]
        encode(batches[0])
        started = time.perf_counter()
        angles = thread_map(encode, batches, threads)
        rates.append(len(cases) / (time.perf_counter() - started))
    return {"windows_per_second": max(rates), "angles": np.concatenate(angles)}
