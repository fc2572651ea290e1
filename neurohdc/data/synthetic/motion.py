"""The true motion of one synthetic car: a driver on a random road, in traffic."""

from typing import NamedTuple

import numpy as np

from ...jit import njit
from ..trip import RATE

_STEP = 1 / RATE
_CAMERA_RANGE = 110.0
_HARDEST_BRAKING = 7.0
_METRES_PER_POINT = 5.0
_TOP_SPEED = 50.0
_KM_PER_HOUR = 1 / 3.6


class Habits(NamedTuple):
    """How somebody drives. The defaults are the median driver in the normal style."""

    pace: float = 0.94  # wanted speed, as a share of the limit
    acceleration: float = 0.8  # m/s², when far below the wanted speed
    braking: float = 1.5  # m/s² that still feel comfortable
    cornering: float = 1.7  # m/s² of lateral acceleration that still feel comfortable
    headway: float = 1.1  # s behind the vehicle ahead
    foot_lag: float = 0.6  # s in which the pedal follows the wish
    foot_wander: float = 0.1  # m/s² of needless pedal movement
    foot_period: float = 7.0  # s, of that movement
    steering_period: float = 10.0  # s, of the corrections within the lane
    steering_damping: float = 0.55
    sway: float = 0.2  # m about the preferred line
    hand_jitter: float = 0.06  # m/s² of quick, small steering movements
    lane_change: float = 7.0  # s that one takes
    impatience: float = 0.03  # overtakes per second while held up on a motorway
    lapses: float = 0.002  # moments of inattention per second


class Road(NamedTuple):
    limits: tuple[float, ...]  # km/h, drawn from with equal chances
    tightest_radius: float  # m
    lane_width: float  # m
    arrivals: float  # slower vehicles met per second of free driving
    overtaking: float  # how easy it is, from 0 to 1
    other_vehicles: float  # seen besides the one ahead


ROADS = {
    "motorway": Road((120,) * 8 + (100, 90), 900, 3.2, 1 / 25, 1.0, 1.0),
    "secondary": Road((90,) * 10 + (70, 60), 600, 3.0, 1 / 90, 0.12, 0.05),
}


class Motion(NamedTuple):
    """One value per sample, in the units of `CHANNEL_UNITS`."""

    speed: np.ndarray
    longitudinal: np.ndarray
    lateral: np.ndarray
    distance_ahead: np.ndarray
    lane_offset: np.ndarray
    lane_angle: np.ndarray
    speed_limit: np.ndarray


def simulate(
    habits: np.ndarray, road: Road, throttle_lag: float, power: float, rng: np.random.Generator
) -> Motion:
    """Drive for as many samples as ``habits``, shaped (samples, fields of `Habits`), has rows.

    ``throttle_lag`` (s) and ``power`` (W/kg) are the car's.
    """
    count = len(habits)
    points = int((count * _STEP * _TOP_SPEED + 1000) / _METRES_PER_POINT)
    limit = _stretches(rng.choice(road.limits, points) * _KM_PER_HOUR, 1500, rng)
    bends = rng.uniform(-1, 1, points) ** 5 / road.tightest_radius
    transition = np.full(16, 1 / 16)
    curvature = np.convolve(_stretches(bends, 350, rng), transition, "same")
    traffic = road.arrivals * rng.lognormal(0, 0.5)
    return Motion(
        *_drive(
            habits,
            limit,
            curvature,
            (traffic, road.overtaking, road.lane_width, throttle_lag, power),
            rng.standard_normal((count, 4), np.float32),
            rng.random((count, 4), np.float32),
        )
    )


def _stretches(values: np.ndarray, mean_metres: float, rng: np.random.Generator) -> np.ndarray:
    """Hold each of the first few ``values`` over a random length of road."""
    least_points = mean_metres / _METRES_PER_POINT / 4
    lengths = least_points * (1 + rng.exponential(3, int(len(values) / least_points) + 2))
    return values[np.searchsorted(np.cumsum(lengths), np.arange(len(values)))]


@njit(cache=True, nogil=True)
def _drive(
    habits: np.ndarray,
    limit: np.ndarray,
    curvature: np.ndarray,
    setting: tuple[float, float, float, float, float],
    noise: np.ndarray,
    chance: np.ndarray,
) -> np.ndarray:
    """Following is the Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000).

    Lane keeping and needless pedal movement are damped oscillators driven by noise.
    """
    traffic, overtaking, lane_width, throttle_lag, power = setting
    out = np.empty((7, len(habits)))
    speed = limit[0] * habits[0, 0] * 0.95
    place = pedal = push = wander = wander_rate = offset = drift = jitter = lapse = 0.0
    gap, lead_speed, lead_wish, lead_push = np.inf, 0.0, 0.0, 0.0
    change, side, in_fast_lane = 1.0, 0.0, False
    for now in range(len(habits)):
        pace, acceleration, braking, cornering, headway, foot_lag = habits[now, :6]
        foot_wander, foot_period, steering_period, damping, sway = habits[now, 6:11]
        hand_jitter, lane_change, impatience, lapses = habits[now, 11:]
        at = place / _METRES_PER_POINT
        point = int(at)
        ahead = point + int(4 * speed / _METRES_PER_POINT)
        bend = max(abs(curvature[point]), abs(curvature[ahead]), 1e-6)
        wish = min(pace * min(limit[point], limit[ahead]), np.sqrt(cornering / bend))

        if gap > _CAMERA_RANGE:
            gap = np.inf
            if chance[now, 0] < traffic * pace**4 * _STEP:  # the fast catch up with more
                lead_wish, lead_push = 0.8 + 0.22 * chance[now, 1], 0.0
                lead_speed = min(lead_wish * limit[point], speed + 1)
                gap = 25 + 50 * chance[now, 2]
        elif chance[now, 0] < _STEP / 100:  # the vehicle ahead turns off
            gap = np.inf
        elif chance[now, 0] > 1 - _STEP / 100:  # or brakes
            lead_push = -0.3 - 1.5 * chance[now, 1]
        lead_push += -lead_push * _STEP / 3 + 0.04 * noise[now, 0]
        lead_speed += (lead_push + (lead_wish * limit[point] - lead_speed) / 10) * _STEP
        lead_speed = max(lead_speed, 3.0)
        gap = max(gap + (lead_speed - speed) * _STEP, 2.0)

        wanted = max(acceleration * (1 - (speed / wish) ** 4), -braking)
        if gap < np.inf:
            closing = speed * (speed - lead_speed) / (2 * np.sqrt(acceleration * braking))
            safe_gap = 3 + max(speed * headway + closing, 0.0)
            wanted = min(wanted, acceleration * (1 - (safe_gap / gap) ** 2))
        turn = 2 * np.pi / foot_period
        wander_rate += -(turn**2 * wander + 0.8 * turn * wander_rate) * _STEP
        wander_rate += foot_wander * np.sqrt(1.6 * turn**3 * _STEP) * noise[now, 1]
        wander += wander_rate * _STEP
        if lapse > 0 and wanted > -1:
            wanted = -0.25  # the foot slackens
        wanted = min(max(wanted + wander, -_HARDEST_BRAKING), power / max(speed, 5.0))
        pedal += (wanted - pedal) * _STEP / (foot_lag + _STEP)
        push += (pedal - push) * _STEP / (throttle_lag + _STEP)
        new_speed = min(max(speed + push * _STEP, 2.0), _TOP_SPEED)
        longitudinal, speed = (new_speed - speed) / _STEP, new_speed
        place += speed * _STEP

        if change >= 1 and lapse <= 0:
            held_up = gap < 3 * speed * headway and lead_speed < wish - 1
            if not in_fast_lane and held_up and chance[now, 3] < impatience * overtaking * _STEP:
                change, side, in_fast_lane = 0.0, 1.0, True
            elif in_fast_lane and chance[now, 3] < _STEP / (3 + 12 * overtaking):
                change, side, in_fast_lane = 0.0, -1.0, False
            elif chance[now, 3] > 1 - lapses * _STEP:
                lapse = 2 + 3 * chance[now, 2]
        swerve = swerve_rate = swerve_push = 0.0
        if change < 1:
            before_line = change < 0.5
            change = min(change + _STEP / lane_change, 1.0)
            if before_line and change >= 0.5:
                gap = np.inf
            angle, reach = 2 * np.pi * change, side * lane_width
            swerve = reach * (change - np.sin(angle) / (2 * np.pi) - (change >= 0.5))
            swerve_rate = reach * (1 - np.cos(angle)) / lane_change
            swerve_push = reach * 2 * np.pi * np.sin(angle) / lane_change**2

        turn = 2 * np.pi / steering_period
        shove = sway * np.sqrt(4 * damping * turn**3 / _STEP) * noise[now, 2]
        jitter += (shove + 4 * hand_jitter * noise[now, 3] - jitter) * _STEP / 0.5
        steer = jitter - turn**2 * offset - 2 * damping * turn * drift
        if lapse > 0:
            lapse = lapse - _STEP if abs(offset) < 0.9 else 0.0
            steer = 0.2 * jitter + 0.09 * np.sign(offset)
        drift += steer * _STEP
        offset += drift * _STEP

        here = curvature[point] + (at - point) * (curvature[point + 1] - curvature[point])
        out[0, now] = speed
        out[1, now] = longitudinal
        out[2, now] = speed**2 * here + steer + swerve_push
        out[3, now] = gap if gap <= _CAMERA_RANGE else np.nan
        out[4, now] = offset + swerve
        out[5, now] = np.arctan((drift + swerve_rate) / speed)
        out[6, now] = limit[point]
    return out
