"""`FHRREncoder` at the paper's size, against NumPy, TensorFlow and torchhd in the same run.

The samples are synthetic; the times are measured.
"""

from collections.abc import Callable

import numpy as np

from ...errors import MissingExtraError
from ...estimators.fhrr_encoder import FHRREncoder
from ...lava_dl.calls import call
from ...network.tensorflow_import import import_tensorflow
from ...parallel import worker_count
from ...series.windows import Cases, Windows
from ...storage import State
from . import encoder_peers
from .comparison import best_seconds

_CHANNELS, _STEPS, _HOP = 9, 64, 32
_WINDOWS_IN_A_TRIP = 240
_CHECKED_WINDOWS = 16
_TOLERANCE = 0.001


def encoder_speed(windows: int = 9600, peer_windows: int = 128, repeats: int = 3) -> State:
    """Windows a second, for ours and each peer, with the error of the angles against float64.

    The defaults are the size of UAH-DriveSet. All may use every core. A peer encodes each window
    by itself, so it has one rate for separate windows and for whole trips, whose windows overlap
    by half. Peers that are not installed are named under ``missing``.
    """
    rng = np.random.default_rng(0)
    separate = rng.standard_normal((windows, _CHANNELS, _STEPS), np.float32)
    encoder = FHRREncoder(standardise=False).fit(separate[:1])
    book = encoder.encoder_.codebook
    angles = [book.sensors, book.base, book.time_vectors(_STEPS)]
    cases = np.ascontiguousarray(separate[:peer_windows].transpose(0, 2, 1))
    truth = encoder_peers.exact(cases[:_CHECKED_WINDOWS], *angles)

    def best_rate(inputs: Cases) -> float:
        # The first call may compile.
        return len(inputs) / best_seconds(lambda: encoder.transform(inputs), repeats + 1)

    ours = {"separate": best_rate(separate), "whole_trips": best_rate(_trips(windows, rng))}
    peers, missing = {}, {}
    for name, measure in _peers(cases, [x.astype(np.float32) for x in angles]).items():
        try:
            result = measure()
        except MissingExtraError as error:
            missing[name] = str(error)
        else:
            peers[name] = result | _errors(result.pop("angles"), truth)
    return {
        "windows_per_second": ours,
        **_errors(encoder.transform(separate), truth),
        "peers": peers,
        "missing": missing,
    }


def _peers(cases: np.ndarray, codebook: list[np.ndarray]) -> dict[str, Callable[[], State]]:
    threads = worker_count()

    def tensorflow() -> State:
        encode = encoder_peers.tensorflow_encoder(import_tensorflow(), *codebook)
        return encoder_peers.time_encoder(encode, cases, threads)

    def numpy() -> State:
        encode = encoder_peers.numpy_encoder(*codebook)
        return encoder_peers.time_encoder(encode, cases, threads)

    def torchhd() -> State:
        arguments: State = {"cases": cases, "codebook": codebook, "threads": threads}
        return call(encoder_peers.__name__, "time_torchhd", **arguments)

    return {"numpy": numpy, "tensorflow": tensorflow, "torchhd": torchhd}


def _trips(windows: int, rng: np.random.Generator) -> Windows:
    length = (_WINDOWS_IN_A_TRIP - 1) * _HOP + _STEPS
    trip, index = np.divmod(np.arange(windows), _WINDOWS_IN_A_TRIP)
    episodes = np.arange(trip[-1] + 2) * length
    starts = trip * length + index * _HOP
    samples = rng.standard_normal((episodes[-1], _CHANNELS), np.float32)
    return Windows(samples, episodes, np.column_stack([starts, starts + _STEPS]))


def _errors(angles: np.ndarray, truth: np.ndarray) -> State:
    errors = np.abs(np.angle(np.exp(1j * (angles[: len(truth)] - truth))))
    return {
        "share_within_a_milliradian": float(np.mean(errors <= _TOLERANCE)),
        "p99_error_radians": float(np.percentile(errors, 99)),
    }
