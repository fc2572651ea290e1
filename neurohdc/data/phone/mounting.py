"""When a phone was fixed in a car, and when it was handled or had moved.

Everything here is the same however the phone's axes are turned.
"""

import numpy as np

_WOBBLE = np.radians(4.0)  # root mean square of the tilt gained in a second; mounts stay below 2°
_JOLT = np.radians(45.0)  # between one second and the next; an emergency stop tilts by 40°
_SLIP = np.radians(18.0)  # between one half minute and the next; long bends and hills do less
_SPIN = 1.2  # rad/s; a car at full lock reaches about 0.9
_STEP_BOUNCE = 1.2  # m/s², exceeded half of the time on foot
_SLIP_SECONDS = 30.0
_SETTLING_SECONDS = 1.5
_SHORTEST_MOUNT = 5.0
_SAME_TILT = np.radians(8.0)


def moving_mean(values: np.ndarray, width: float) -> np.ndarray:
    """The mean of about ``width`` samples around each sample."""
    reach, at = int(width / 2), np.arange(len(values))
    return _span_means(values, at - reach, at + reach + 1)


def _span_means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    starts, stops = starts.clip(0, len(values) - 1), stops.clip(1, len(values))
    return ((sums.take(stops, 0) - sums.take(starts, 0)).T / np.maximum(stops - starts, 1)).T


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.arccos(np.einsum("...i,...i", unit(first), unit(second)).clip(-1, 1))


def find_handling(
    force: np.ndarray, has_gravity: bool, spin: np.ndarray | None, rate: float, lean: float = 0.25
) -> np.ndarray:
    """Whether the phone was being held, carried or moved at each sample.

    ``lean`` is the sine of the angle by which up may be off in a bend.
    """
    size = length(force)
    # A step comes and goes within a second. Hard braking lasts.
    bounce = np.abs(size - moving_mean(size, max(rate, 3))) if has_gravity else size / 2.5
    handled = moving_mean(bounce > _STEP_BOUNCE, 5 * rate) > 0.5
    if spin is not None:
        spin = np.nan_to_num(spin)
        handled |= moving_mean(np.minimum(length(spin), 2.0), 2.5 * rate) > _SPIN
    if has_gravity:
        handled |= _turn_at(force, round(rate)) > _JOLT
        handled[_slips(force, ~handled, rate)] = True
    if has_gravity and spin is not None:
        # A car only turns about the vertical. A hand turns the phone about every axis.
        up = unit(moving_mean(force, 10 * rate))
        turned = moving_mean(spin, rate)
        tilt = length(np.cross(turned, up)) - lean * length(turned)
        handled |= moving_mean(tilt.clip(0) ** 2, 3 * rate) > _WOBBLE**2
    handled = moving_mean(handled, 2 * _SETTLING_SECONDS * rate) > 0
    for start, stop in runs(~handled):
        if stop - start < min(_SHORTEST_MOUNT * rate, len(handled)):
            handled[start:stop] = True
    return handled


def _turn_at(force: np.ndarray, width: int) -> np.ndarray:
    """The angle between the mean of the ``width`` samples before each sample and of those after."""
    at = np.arange(len(force))
    return angle(_span_means(force, at - width, at), _span_means(force, at, at + width))


def _slips(force: np.ndarray, calm: np.ndarray, rate: float) -> np.ndarray:
    """The samples at which gravity takes a new direction for good."""
    width, found = round(_SLIP_SECONDS * rate), []
    for start, stop in runs(calm):
        if stop - start > width:
            turn = _turn_at(force[start:stop], width)[width // 2 : -width // 2]
            peaks = [first + turn[first:last].argmax() for first, last in runs(turn > _SLIP)]
            found += [start + width // 2 + peak for peak in peaks]
    return np.array(found, int)


def runs(flags: np.ndarray) -> np.ndarray:
    """Shaped (runs, 2): where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def find_mounts(
    force: np.ndarray, has_gravity: bool, handled: np.ndarray, bounds: np.ndarray
) -> list[np.ndarray]:
    """The samples of each period with one tilt. A phone that is put back keeps its mount."""
    mounts: list[list[np.ndarray]] = []
    total = np.zeros(3)
    for start, stop in runs(~handled):
        gaps = bounds[np.searchsorted(bounds, start, "right") : np.searchsorted(bounds, stop)]
        for samples in np.split(np.arange(start, stop), gaps - start):
            own = force[samples].sum(axis=0)
            if not mounts or (has_gravity and angle(total, own) > _SAME_TILT):
                mounts.append([])
                total = np.zeros(3)
            mounts[-1].append(samples)
            total += own
    return [np.concatenate(parts) for parts in mounts]
