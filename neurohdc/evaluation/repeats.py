"""Stretches of recording that occur twice, found by their values.

The pattern in which a channel rises and falls survives another name, file format or rounding, and
cutting. Where two places share a pattern, their values are compared.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.trip import Trip

_STEPS = 40  # in a pattern
_FEWEST_TURNS = 6  # a plainer pattern could be anywhere
_MOST_IN_A_TRIP = 4  # a pattern that recurs more often belongs to a periodic signal
_MOST_CHANNELS = 8
_TOLERANCE = 0.05  # of a channel's usual step from one sample to the next
_FEWEST_VALUES = 16  # different ones, for a short or plain trip not to equal another by chance
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Repeats:
    """The samples of some trips, numbered one trip after another, and which of them are the same.

    Attributes
    ----------
    bounds
        Trip t has the samples from ``bounds[t]`` to ``bounds[t + 1]``.
    widths
        The number of channels in each trip.
    origin
        For each sample, the first that it equals. None if nothing is repeated.
    """

    bounds: np.ndarray
    widths: np.ndarray
    origin: np.ndarray | None

    @classmethod
    def among(cls, trips: Sequence[Trip]) -> "Repeats":
        bounds = np.cumsum([0, *(len(trip.time) for trip in trips)])
        widths = np.array([len(trip.channels) for trip in trips])
        pairs = [*_whole_copies(trips, bounds), *_pieces(trips, bounds)]
        if not pairs:
            return cls(bounds, widths, None)
        origin, before = np.arange(bounds[-1]), None
        while before != (before := origin.sum()):
            for first, second, length in pairs:
                one, other = origin[first : first + length], origin[second : second + length]
                one[:] = other[:] = np.minimum(one, other)
        return cls(bounds, widths, origin)

    def of(self, trips: Sequence[Trip]) -> "Repeats":
        """For the same trips once they are framed. Only resampled ones are searched again."""
        same = np.array_equal(np.diff(self.bounds), [len(trip.time) for trip in trips])
        return self if same else self.among(trips)

    def only(self, trips: Sequence[int]) -> "Repeats":
        """Among those of the trips, without another search."""
        bounds, origin = np.cumsum([0, *np.diff(self.bounds)[trips]]), None
        if self.origin is not None:
            kept = np.concatenate([self.origin[self.bounds[t] : self.bounds[t + 1]] for t in trips])
            _, first, which = np.unique(kept, return_index=True, return_inverse=True)
            origin = first[which] if len(first) < len(kept) else None
        return Repeats(bounds, self.widths[trips], origin)

    def spread(self, marked: np.ndarray) -> np.ndarray:
        """From a mark on some samples to one on all that equal them."""
        if self.origin is None:
            return marked
        return (np.bincount(self.origin[marked], minlength=len(marked)) > 0)[self.origin]

    def groups(self) -> np.ndarray:
        """A number for each trip, which trips that share samples have in common."""
        count = len(self.bounds) - 1
        if self.origin is None:
            return np.arange(count)
        from scipy.sparse import coo_array, csgraph

        trip = np.repeat(np.arange(count), np.diff(self.bounds))
        links = coo_array((np.ones(len(trip), bool), (trip, trip[self.origin])), (count, count))
        return csgraph.connected_components(links, directed=False)[1]

    def copies(self, share: float, first: int = 0) -> list[int]:
        """The trips of which over ``share`` lies in longer, wider or earlier ones.

        Those from the index ``first`` on are looked at before the others.
        """
        if self.origin is None:
            return []
        lengths, seen, found = np.diff(self.bounds), np.zeros(len(self.origin), bool), []
        for trip in np.lexsort([-self.widths, -lengths, np.arange(len(lengths)) < first]).tolist():
            own = self.origin[self.bounds[trip] : self.bounds[trip + 1]]
            if seen[own].mean() > share:
                found.append(trip)
            else:
                seen[own] = True
        return sorted(found)


def without_repeats(trips: Sequence[Trip]) -> tuple[list[Trip], list[str]]:
    """Trips of which no two share a stretch, and the names of those left out for that."""
    copies = Repeats.among(trips).copies(share=0)
    kept = np.setdiff1d(np.arange(len(trips)), copies)
    return [trips[index] for index in kept], [trips[index].name for index in copies]


def _whole_copies(trips: Sequence[Trip], bounds: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Equal trips, even those too short or too smooth for a pattern."""
    seen: dict[tuple[int, ...], int] = {}
    for index, trip in enumerate(trips):
        columns = [trip.channels[name].astype(np.float32) for name in sorted(trip.channels)]
        first = seen.setdefault(tuple(hash(column.tobytes()) for column in columns), index)
        if first != index and len(np.unique(columns)) >= _FEWEST_VALUES:
            yield bounds[first], bounds[index], len(trip.time)


def _pieces(trips: Sequence[Trip], bounds: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The first sample of a stretch, that of its repeat, and its length."""
    names = list(dict.fromkeys(name for trip in trips for name in trip.channels))
    some = names[:: len(names) // (_MOST_CHANNELS + 1) + 1]
    found = [np.empty((2, 0), int), *(_matches(trips, bounds, name) for name in some)]
    first, second = _alike_across(trips, names, np.hstack(found))
    owners = np.searchsorted(bounds, [first, second], side="right") - 1
    keys, group = np.unique(np.vstack([owners, second - first]), axis=1, return_inverse=True)
    earliest, latest = np.full(keys.shape[1], bounds[-1]), np.zeros(keys.shape[1], int)
    np.minimum.at(earliest, group.ravel(), first)
    np.maximum.at(latest, group.ravel(), first + _STEPS + 1)
    for (one, other, shift), *matched in zip(keys.T, earliest, latest, strict=True):
        whole = (
            max(bounds[one], bounds[other] - shift),
            min(bounds[one + 1], bounds[other + 1] - shift),
        )
        agreed = None
        for start, stop in (matched, whole):
            places = start - bounds[one], start + shift - bounds[other]
            if _agree(trips[one], trips[other], *places, stop - start):
                agreed = start, start + shift, stop - start
            else:  # most matches are chance, and end with the first, short comparison
                break
        if agreed:
            yield agreed


def _matches(trips: Sequence[Trip], bounds: np.ndarray, channel: str) -> np.ndarray:
    """Pairs of samples, shaped (2, pairs), at which a pattern begins with the same values."""
    parts = []
    for trip, offset in zip(trips, bounds, strict=False):
        values = trip.channels.get(channel)
        if values is not None and len(values) > _STEPS:
            at, patterns = _patterns(values)
            ends = np.column_stack([values[at], values[at + _STEPS // 2], values[at + _STEPS]])
            parts.append((patterns, at + offset, ends, np.full(len(at), _tolerance(values))))
    if not parts:
        return np.empty((2, 0), int)
    patterns, places, ends, tolerance = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(patterns, kind="stable")
    equal = np.flatnonzero(np.diff(patterns[order]) == 0)
    one, other = order[equal], order[equal + 1]
    close = np.abs(ends[one] - ends[other]).max(axis=1) <= tolerance[one]
    return np.array([places[one[close]], places[other[close]]])


def _alike_across(trips: Sequence[Trip], names: Sequence[str], pairs: np.ndarray) -> np.ndarray:
    """Without the pairs at which most channels are plainly apart, as nearly all by chance are."""
    votes = np.zeros(pairs.shape[1], int)
    places = pairs[:, :, None] + np.arange(0, _STEPS + 1, _STEPS // 4)
    for name in names if pairs.size else ():
        values = np.concatenate([t.channels.get(name, np.nan * t.time) for t in trips])
        ours, theirs = values[places]
        spread = np.ptp(ours, axis=1)
        apart = np.median(np.abs(ours - theirs), axis=1) > spread / 4
        votes += np.where(spread > 0, np.where(apart, -1, 1), 0)
    return pairs[:, votes >= 0]


def _patterns(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where telling patterns begin, and each as the bits of a number."""
    rises = values[1:] > values[:-1]
    bits = rises.astype(np.uint64)
    for width in (1, 2, 4, 8, 16, 8):  # each adds that many steps, up to `_STEPS`
        bits = bits[:-width] | bits[width:] << np.uint64(width)
    turns = np.cumsum(np.append(False, rises[1:] != rises[:-1]))
    telling = turns[_STEPS - 1 :] - turns[: len(bits)] >= _FEWEST_TURNS
    # A quarter of them is enough, if every copy picks the same quarter.
    at = np.flatnonzero(telling & (bits * _MIXER >> np.uint64(62) == 0))
    _, which, counts = np.unique(bits[at], return_inverse=True, return_counts=True)
    at = at[counts[which] <= _MOST_IN_A_TRIP]
    return at, bits[at]


def _tolerance(values: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    steps = np.abs(values[..., 1:] - values[..., :-1])
    known = np.isfinite(steps)
    return _TOLERANCE * steps.sum(axis=-1, where=known) / np.maximum(known.sum(axis=-1), 1)


def _agree(one: Trip, other: Trip, start: int, other_start: int, length: int) -> bool:
    """Whether most channels that vary are the same, but for rounding and a filter's edges."""
    names = sorted(one.channels.keys() & other.channels.keys())
    ours = np.array([one.channels[name][start : start + length] for name in names])
    theirs = np.array([other.channels[name][other_start : other_start + length] for name in names])
    tolerance = _tolerance(ours)
    same = np.count_nonzero(np.abs(ours - theirs) > tolerance[:, None], axis=1) < 0.1 * length
    return 2 * np.count_nonzero(same & (tolerance > 0)) > np.count_nonzero(tolerance)
