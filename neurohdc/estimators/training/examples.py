"""From labelled windows to the examples that a spiking head is trained on."""

from dataclasses import replace

import numpy as np

from ...series.windows import Windows

_PIECE, _ENOUGH_CASES, _MOST_COPIES, _MOST_COPIED_SAMPLES = 64, 1000, 10, 2**18
_ENOUGH_PIECES, _SHORTEST_PIECE = 100, 4
_WARPS, _SCALING = np.array([0.03, 0.02, 0.015, 0.01]), 0.1


def label_runs(windows: Windows, labels: np.ndarray) -> np.ndarray:
    """The samples in each stretch of one label. Each stretch is one independent example."""
    order = np.argsort(windows.spans[:, 0], kind="stable")
    changes = (np.diff(labels[order]) != 0) | (np.diff(windows.series[order]) != 0)
    starts = np.flatnonzero(np.append(True, changes))
    return np.maximum.reduceat(windows.spans[order, 1], starts) - windows.spans[order[starts], 0]


def in_pieces(windows: Windows) -> tuple[Windows, np.ndarray]:
    """Short pieces that hardly overlap, and the window that each comes from.

    A piece varies more than a long window, so a head cannot rely on what merely drifted with the
    label. Little data is cut finer, to give enough examples.
    """
    shortest = int(windows.lengths.min())
    size = min(_PIECE, shortest, max(int(windows.covered.sum()) // _ENOUGH_PIECES, _SHORTEST_PIECE))
    starts = windows.spans[:, :1] + np.arange(shortest // size) * size
    places = np.column_stack([np.repeat(windows.series, starts.shape[1]), starts.ravel() // size])
    first = np.unique(places, axis=0, return_index=True)[1]
    return replace(windows, spans=starts.ravel()[first, None] + [0, size]), first // starts.shape[1]


def with_variations(
    windows: Windows, events: bool, rng: np.random.Generator
) -> tuple[Windows, np.ndarray]:
    """Few cases and then copies of them, each with the case that it comes from.

    A copy is a little warped in time and, unless it holds ``events``, scaled about its mean.
    """
    room = _MOST_COPIED_SAMPLES // int(windows.lengths.sum())
    copies = min(_ENOUGH_CASES // len(windows), _MOST_COPIES, room)
    if copies == 0:
        return windows, np.arange(len(windows))
    firsts, lengths = np.tile(windows.spans[:, 0], copies), np.tile(windows.lengths, copies)
    bounds, case = np.append(0, np.cumsum(lengths)), np.repeat(np.arange(len(lengths)), lengths)
    last = (lengths - 1)[case]
    share = (np.arange(len(case)) - bounds[case]) / np.maximum(last, 1)
    warps = rng.normal(size=(len(lengths), len(_WARPS))) * _WARPS
    share += (warps[case] * np.cos(np.pi * share[:, None] * np.arange(len(_WARPS)))).sum(axis=1)
    at = firsts[case] + share.clip(0, 1) * last
    samples, after = (windows.samples[side(at).astype(int)] for side in (np.floor, np.ceil))
    if not events:
        samples = samples + (after - samples.astype(float)) * (at % 1)[:, None]
        means = (np.add.reduceat(samples, bounds[:-1]) / lengths[:, None])[case]
        scales = rng.lognormal(0, _SCALING, (len(lengths), windows.n_channels))
        samples = means + (samples - means) * scales[case]
    bounds += len(windows.samples)
    varied = Windows(
        np.vstack([windows.samples, samples], dtype=np.float32),
        np.append(windows.episodes, bounds[1:]),
        np.vstack([windows.spans, np.column_stack([bounds[:-1], bounds[1:]])]),
        windows.origin,
    )
    return varied, np.tile(np.arange(len(windows)), copies + 1)
