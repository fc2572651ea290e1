"""Letter n-grams in torchhd. This imports NumPy alone, so that torch's environment can load it."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np


def processor_seconds(work: Callable[[], object], repeats: int) -> float:
    """The least processor time of ``repeats`` calls, summed over all threads."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def time_torchhd(
    angles: np.ndarray, letters: np.ndarray, bounds: np.ndarray, n: int, repeats: int
) -> dict[str, Any]:
    """Its own embedding and n-grams, with our letters' ``angles``, one text at a time.

    Batches would need padding and leave the cache, and one thread costs the least processor time.
    """
    import torch
    import torchhd

    torch.set_num_threads(1)
    embedding = torchhd.embeddings.Random(*angles.shape, vsa="FHRR", dtype=torch.complex64)
    embedding.weight.data.copy_(torch.exp(1j * torch.from_numpy(angles)))
    texts = [torch.from_numpy(each).long() for each in np.split(letters, bounds[1:-1])]

    def encode() -> np.ndarray:
        with torch.no_grad():
            means = torch.stack([torchhd.ngrams(embedding(x), n) / len(x) for x in texts]).numpy()
        return np.hstack([means.real, means.imag])

    return {"vectors": encode(), "seconds": processor_seconds(encode, repeats)}
