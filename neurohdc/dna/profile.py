"""A user's history on disk: the DNA of their unlabelled trips, one file for each user."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.trip import Trip
from ..errors import InputError
from ..storage import State, load_state, save_state
from .detectors.detection import DETECTORS, FEWEST_TRIPS, RULES, Detector, margins
from .embedders.base import SIZE
from .model import DnaModel, TripDna

DRIVER, PASSENGER = "driver", "passenger"
NOT_ENOUGH_TRIPS, TOO_SHORT = "not enough trips", "too little driving"
CANNOT_TELL = "cannot tell"
ADDED, KNOWN = "added", "already enrolled"

_FORMAT, _VERSION = "driver profile", 1
_USER = re.compile(r"\w[\w.@+-]*")
_LONGEST_USER_BYTES = 200
_LATEST_TRIPS = 500
_SKETCH_PARTS, _SKETCH_TOLERANCE = 32, 0.01
_SECONDS_TO_WAIT = 120


@dataclass(frozen=True)
class Verdict:
    """``role`` is "driver", "passenger", "not enough trips", "too little driving" or "cannot tell".

    The last means that the profile cannot tell its user from other people: see
    `DnaModel.with_background`.
    ``scores`` and ``thresholds`` are by detector, and None where there is no decision.
    """

    trip: str
    role: str
    scores: dict[str, float] | None = None
    thresholds: dict[str, float] | None = None


@dataclass(frozen=True, eq=False)
class _Entry:
    name: str
    sketch: np.ndarray
    values: np.ndarray


class Profile:
    """The file ``folder/user.npz``, for use with the embedder ``model`` and no other.

    It need not exist yet. Each method reads it anew, so other processes may enroll at any time.

    Examples
    --------
    >>> import neurohdc, tempfile
    >>> from neurohdc.dna.recipe import DnaRecipe
    >>> trips = neurohdc.synthetic_trips(drivers=2, minutes=1)
    >>> model = DnaRecipe(neurons=64).train(trips)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     profile = Profile(folder, "ann", model)
    ...     profile.enroll([trips[0], trips[0]]), profile.classify(trips[1:2])[0].role
    (['added', 'already enrolled'], 'not enough trips')
    """

    def __init__(self, folder: str | Path, user: str, model: DnaModel) -> None:
        if not _USER.fullmatch(user) or len(user.encode()) > _LONGEST_USER_BYTES:
            raise InputError(
                f"{user!r} is not a user id: use letters, digits and _ . @ + -, begin with a "
                f"letter or a digit, and keep it within {_LONGEST_USER_BYTES} bytes"
            )
        self.user, self.model, self.path = user, model, Path(folder) / f"{user}.npz"

    def trip_names(self) -> list[str]:
        """The history, oldest first."""
        return [entry.name for entry in self._read()]

    def enroll(self, trips: Sequence[Trip], dna: Sequence[TripDna] | None = None) -> list[str]:
        """Add trips. Each gets "added", "already enrolled" or "too little driving".

        A trip is recognised by its motion, whatever its name. Give ``dna`` if ``model`` has
        already embedded the trips, as on another backend.
        """
        dna = self.model.embed(trips) if dna is None else dna
        with self._locked():
            entries, outcomes = self._read(), []
            for trip, each in zip(trips, dna, strict=True):
                if not each.is_long_enough:
                    outcomes.append(TOO_SHORT)
                elif _find(entries, sketch := self._sketch(trip)) is not None:
                    outcomes.append(KNOWN)
                else:
                    outcomes.append(ADDED)
                    entries.append(_Entry(trip.name, sketch, each.values))
            if ADDED in outcomes:
                self._write(entries)
        return outcomes

    def classify(
        self, trips: Sequence[Trip], rule: str = RULES[0], dna: Sequence[TripDna] | None = None
    ) -> list[Verdict]:
        """Driver or passenger, going by the latest 500 trips of the history.

        A trip that is in the history is judged as if it were not.
        """
        entries = self._read()[-_LATEST_TRIPS:]
        dna = self.model.embed(trips) if dna is None else dna
        if len(entries) < FEWEST_TRIPS:
            roles = (NOT_ENOUGH_TRIPS if each.is_long_enough else TOO_SHORT for each in dna)
            return [Verdict(trip.name, role) for trip, role in zip(trips, roles, strict=True)]
        detector = Detector(self.model.background, [entry.values for entry in entries])
        verdicts = []
        for trip, each in zip(trips, dna, strict=True):
            if not each.is_long_enough:
                verdicts.append(Verdict(trip.name, TOO_SHORT))
                continue
            if not detector.can_tell:
                verdicts.append(Verdict(trip.name, CANNOT_TELL))
                continue
            known = _find(entries, self._sketch(trip))
            new = known is None
            scores = detector.scores([each.values])[0] if new else detector.history_scores[known]
            role = PASSENGER if margins(scores, detector.thresholds, rule) > 0 else DRIVER
            verdicts.append(Verdict(trip.name, role, _named(scores), _named(detector.thresholds)))
        return verdicts

    def _sketch(self, trip: Trip) -> np.ndarray:
        """The duration, and the size of the motion in each 32nd. Rounding in a copy keeps it."""
        channels = np.column_stack([trip.channels[name] for name in self.model.framing.channels])
        parts = np.array_split(np.abs(np.nan_to_num(channels)), _SKETCH_PARTS)
        sums = np.array([part.sum(axis=0) for part in parts]) / trip.rate
        return np.append(trip.seconds, sums.T).astype(np.float32)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system releases the lock if its holder is killed."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.with_name(f".{self.user}.lock"), timeout=_SECONDS_TO_WAIT)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            held = lock.acquire()
        except Timeout as error:
            raise InputError(f"{self.path}: is locked by another process") from error
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written ({error.strerror})") from error
        with held:
            yield

    def _write(self, entries: Sequence[_Entry]) -> None:
        state = {
            "user": self.user,
            "embedder": self.model.name,
            "names": [entry.name for entry in entries],
            "sketches": np.array([entry.sketch for entry in entries]),
            "segments": np.array([len(entry.values) for entry in entries]),
            "values": np.concatenate([entry.values for entry in entries]),
        }
        save_state(self.path, _FORMAT, _VERSION, state)

    def _read(self) -> list[_Entry]:
        if not self.path.exists():
            return []
        user, embedder, entries = load_state(self.path, _FORMAT, _VERSION, _unpack)
        if user != self.user:
            raise InputError(f"{self.path}: is the profile of {user!r}, not of {self.user!r}")
        if embedder != self.model.name:
            raise InputError(
                f"{self.path}: was made with the embedder {embedder}, not {self.model.name}; use "
                "that model, or enroll the trips again in another folder"
            )
        return entries


def _unpack(state: State) -> tuple[str, str, list[_Entry]]:
    values, segments = state["values"], state["segments"]
    if (
        values.shape != (segments.sum(), SIZE)
        or segments.min() < 1
        or not np.isfinite(values).all()
    ):
        raise ValueError("its segments do not add up")
    if state["sketches"].shape[1] % _SKETCH_PARTS != 1:
        raise ValueError("its sketches have the wrong length")
    columns = (state["names"], state["sketches"], np.split(values, segments.cumsum()[:-1]))
    return state["user"], state["embedder"], [_Entry(*row) for row in zip(*columns, strict=True)]


def _find(entries: Sequence[_Entry], sketch: np.ndarray) -> int | None:
    """The index of the entry with this sketch, within a second and 1% of each channel's total."""
    parts = sketch[1:].reshape(-1, _SKETCH_PARTS)
    for index, entry in enumerate(entries):
        if abs(entry.sketch[0] - sketch[0]) <= 1:
            errors = np.abs(entry.sketch[1:].reshape(parts.shape) - parts).sum(axis=1)
            if (errors <= _SKETCH_TOLERANCE * parts.sum(axis=1)).all():
                return index
    return None


def _named(values: np.ndarray) -> dict[str, float]:
    return dict(zip(DETECTORS, values.round(4).tolist(), strict=True))
