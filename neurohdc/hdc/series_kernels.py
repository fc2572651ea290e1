"""The inner loops of `SeriesCodebook.encode`.

A term of M_t is exp(i(SENSOR + b·v)), where b is a scaled angle of BASE. Write v as a point of a
fine grid plus a rest r. The term at each grid point that occurs is computed once, into a table.
What remains is exp(i·b·r), which is p0 + i·p1·r + p2·r² to about 3e-5 over all b. The p
depend on the dimension alone, so they come out of the sum over the channels, and each term costs
one look-up and five operations on 16-bit integers, in place of a sine and a cosine.

Those give three sums over up to `_GROUP` channels. The plain one keeps every bit, but wraps around.
The one weighted by r is scaled to fit. So is the third, whose weights are nearly equal and vary
with r². What the plain sum has beyond the third is small, so it does not wrap, and it gives both
the exact plain sum and that weighted by r².

The dimensions are taken a tile of `LANES` at a time, so that the table stays in the cache.
"""

from typing import Any

import numpy as np

from ..jit import njit
from .lanes import (
    LANES,
    add_halves,
    halves,
    load,
    multiply_halves,
    pack,
    prefetch,
    rint,
    scale_halves,
    sqrt,
    store,
    unpack,
    zeros,
)

GRID_RADIANS = 0.3
"""How far the fastest dimension turns from one grid point to the next."""

_f = np.float32
# Minimax polynomials, lowest power first. Sine and cosine take up to half a turn, and err by 6e-6
# and 8e-7; the arctangent takes 0 to 1, and errs by 2e-6.
_SINE = tuple(map(_f, (6.28305578, -41.3312128, 81.3667894, -74.477845, 32.7810788)))
_COSINE = tuple(
    map(_f, (0.999999222, -19.7389825, 64.9287255, -85.2723821, 58.793959, -21.0766368))
)
_ARCTANGENT = tuple(
    map(_f, (0.999977216, -0.332622758, 0.193539916, -0.116425268, 0.0526459733, -0.0117185745))
)
_FULL_SCALE = _f(2**15 - 2)
# The weights are _SLOPE·r and (1 + _CURVE·(r² - 1/8)) / _SHRINK, the largest that cannot overflow.
_GROUP, _SLOPE, _CURVE, _SHRINK = 9, 0.22, 0.875, 10
_AHEAD = 27  # values; this far ahead, their entries are fetched into the nearest cache
_TINY = _f(1e-30)
_REMEMBERED_POINTS = 2**15

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inlined = njit(cache=True, inline="always")


@_kernel
def encode_spans(
    samples: np.ndarray,
    spans: np.ndarray,
    cases: np.ndarray,
    grid: float,
    tiles: tuple[np.ndarray, np.ndarray, np.ndarray],
    unit_steps: bool,
    dim: int,
    out: np.ndarray,
) -> None:
    """Encode ``cases``, which index ``spans`` and ``out``, and are sorted by their start.

    ``tiles`` has three arrays shaped (tiles, rows, LANES). Their rows are: each SENSOR in turns;
    b in turns for a grid step, then p0, p1 and p2; and each TIME's cosine and sine in turn.
    """
    sensors, factors, time = tiles
    own_spans, terms, points = _onto_grid(samples, spans[cases], grid)
    table = aligned_rows(len(points))
    depth = 1
    while 2 * depth < time.shape[1]:
        depth *= 2
    recent, totals = aligned_rows(2 * depth), np.empty((2, len(cases), LANES), np.float32)
    for tile in range(len(sensors)):
        _fill_table(points, sensors[tile], load(factors[tile], 0), table)
        _bundle(own_spans, terms, table, factors[tile], time[tile], unit_steps, recent, totals)
        if out.shape[1] == dim:
            _to_angles(totals[0].ravel(), totals[1].ravel())
        first = tile * LANES
        for part in range(out.shape[1] // dim):
            for index, case in enumerate(cases):
                column = part * dim + first
                if first + LANES <= dim:
                    store(out[case, column:], 0, load(totals, part * len(cases) + index))
                else:
                    for lane in range(dim - first):
                        out[case, column + lane] = totals[part, index, lane]


@_kernel
def _onto_grid(
    samples: np.ndarray, spans: np.ndarray, grid: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gather the samples in ``spans``, each once.

    Returns the spans among those; for each value its entry in the table, and its two weights as
    halves; and the channel and the grid point of each entry of the table.
    """
    channels = samples.shape[1]
    own_spans, count, done = np.empty_like(spans), 0, 0
    for index, (start, stop) in enumerate(spans):
        own_spans[index, 0] = count - max(done - start, 0)
        own_spans[index, 1] = own_spans[index, 0] + stop - start
        count, done = max(count, own_spans[index, 1]), max(done, stop)

    terms = np.zeros((count + _AHEAD, channels, 3), np.uint32)
    points, entries = np.empty((count * channels, 2), np.int64), 0
    # A point that is forgotten gets a second entry, which does no harm.
    remembered, done = np.full(_REMEMBERED_POINTS, -1, np.int32), 0
    for index in range(len(spans)):
        shift = spans[index, 0] - own_spans[index, 0]
        for row in range(done, own_spans[index, 1]):
            for channel in range(channels):
                steps = min(max(samples[row + shift, channel] / grid, -1e15), 1e15)
                point = np.int64(np.rint(steps))
                slot = (point * channels + channel) % _REMEMBERED_POINTS
                entry = remembered[slot]
                if entry < 0 or points[entry, 0] != channel or points[entry, 1] != point:
                    entry = remembered[slot] = entries
                    points[entry, 0], points[entry, 1] = channel, point
                    entries += 1
                rest = steps - point
                curve = (1 + _CURVE * (rest * rest - 1 / 8)) / _SHRINK
                terms[row, channel, 0] = entry
                terms[row, channel, 1] = _twice(np.rint(2**16 * _SLOPE * rest))
                terms[row, channel, 2] = _twice(np.rint(2**16 * curve))
        done = max(done, own_spans[index, 1])
    return own_spans, terms, points[:entries]


@_inlined
def _twice(number: float) -> np.uint32:
    """A word with this whole number in both halves."""
    return np.uint32((np.int64(number) & 0xFFFF) * 0x10001)


@_kernel
def _fill_table(points: np.ndarray, sensors: np.ndarray, turns: Any, table: np.ndarray) -> None:
    for entry in range(len(points)):
        phase = _f(points[entry, 1]) * turns + load(sensors, points[entry, 0])
        phase = phase - rint(phase)
        sine = rint(_FULL_SCALE * phase * _polynomial(_SINE, phase * phase))
        cosine = rint(_FULL_SCALE * _polynomial(_COSINE, phase * phase))
        store(table, entry, pack(cosine, sine))


@_kernel
def _bundle(
    spans: np.ndarray,
    terms: np.ndarray,
    table: np.ndarray,
    factors: np.ndarray,
    time: np.ndarray,
    unit_steps: bool,
    recent: np.ndarray,
    totals: np.ndarray,
) -> None:
    """One tile of each C. The latest M_t are kept in the ring ``recent``, for the next span."""
    unit = _f(2**-16) / _FULL_SCALE
    p0, p1, p2 = unit * load(factors, 1), unit * load(factors, 2), unit * load(factors, 3)
    flat = p0 + p2 * _f(1 / 8)
    gains = flat * _f(_SHRINK), flat - p2 * _f(1 / _CURVE), p1 * _f(1 / _SLOPE)
    ring, done, channels = len(recent) - 1, 0, terms.shape[1]
    values = terms.ravel()
    for index in range(len(spans)):
        start, stop = spans[index, 0], spans[index, 1]
        for step in range(done, stop):
            x = y = zeros()
            if channels == _GROUP:  # as a constant, the count is unrolled
                x, y = _add_terms(x, y, values, step * _GROUP, _GROUP, table, gains)
            else:
                for first in range(0, channels, _GROUP):
                    count = min(_GROUP, channels - first)
                    x, y = _add_terms(x, y, values, step * channels + first, count, table, gains)
            slot = 2 * step & ring
            store(recent, slot, x)
            store(recent, slot + 1, y)
        # In a loop of its own, the processor overlaps many of these long chains.
        for step in range(done, stop if unit_steps else done):
            slot = 2 * step & ring
            x, y = load(recent, slot), load(recent, slot + 1)
            gain = _f(1) / sqrt(x * x + (y * y + _TINY))
            store(recent, slot, x * gain)
            store(recent, slot + 1, y * gain)
        done = max(done, stop)

        x_cos = x_sin = y_cos = y_sin = zeros()
        for step in range(stop - start):
            slot = 2 * (start + step) & ring
            x, y = load(recent, slot), load(recent, slot + 1)
            cos, sin = load(time, 2 * step), load(time, 2 * step + 1)
            x_cos, x_sin = x_cos + x * cos, x_sin + x * sin
            y_cos, y_sin = y_cos + y * cos, y_sin + y * sin
        store(totals, index, x_cos - y_sin)
        store(totals, len(spans) + index, x_sin + y_cos)


@_inlined
def _add_terms(
    x: Any,
    y: Any,
    terms: np.ndarray,
    first: int,
    count: int,
    table: np.ndarray,
    gains: Any,
) -> tuple[Any, Any]:
    """Add ``count`` values to M_t = x + iy. ``terms`` is flat, with three words for each."""
    plain = zeros()
    sloped = curved = halves(_twice(count // 2))  # each product loses a half in rounding
    for offset in range(count):
        at = 3 * (first + offset)
        term = load(table, terms[np.uint64(at)])
        prefetch(table, terms[np.uint64(at + 3 * _AHEAD)])
        plain = add_halves(plain, term)
        sloped = add_halves(sloped, scale_halves(term, halves(terms[np.uint64(at + 1)])))
        curved = add_halves(curved, scale_halves(term, halves(terms[np.uint64(at + 2)])))
    beyond = add_halves(plain, multiply_halves(curved, halves(_twice(-_SHRINK))))
    (x0, y0), (x1, y1), (x2, y2) = unpack(curved), unpack(beyond), unpack(sloped)
    g0, g1, g2 = gains
    return x + g0 * x0 + g1 * x1 - g2 * y2, y + g0 * y0 + g1 * y1 + g2 * x2


@_kernel
def _to_angles(real: np.ndarray, imaginary: np.ndarray) -> None:
    """Overwrite ``real``. Unlike the C library's arctangent, this vectorises."""
    for i in range(len(real)):
        x, y = abs(real[i]), abs(imaginary[i])
        ratio = min(x, y) / (max(x, y) + _TINY)
        angle = ratio * _polynomial(_ARCTANGENT, ratio * ratio)
        angle = _f(np.pi / 2) - angle if y > x else angle
        angle = _f(np.pi) - angle if real[i] < 0 else angle
        real[i] = -angle if imaginary[i] < 0 else angle


@_kernel
def _polynomial(coefficients: tuple, x: Any) -> Any:
    total = coefficients[-1] * x + coefficients[-2]
    for power in range(len(coefficients) - 3, -1, -1):
        total = total * x + coefficients[power]
    return total


@_kernel
def aligned_rows(count: int) -> np.ndarray:
    """Room for ``count`` rows, none of which straddles a cache line."""
    room = np.empty((count + 1) * LANES, np.float32)
    first = -np.int64(room.ctypes.data) // 4 % LANES
    return room[first : first + count * LANES].reshape(count, LANES)
