"""From recordings to results: one file, or thousands on many workers."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ..backends import Backend, Progress, get_backend, no_progress
from ..data.facts import DriveFacts
from ..data.notes import Note
from ..data.options import ReadOptions
from ..data.reading import Paths, read_trips, search_paths, survey
from ..data.summary import Skipped
from ..data.trip import Trip
from ..errors import InputError, NeurohdcError
from ..parallel import Workers, batched, worker_count
from ..storage import State, digest, files_under
from .predict import Failure, Passengers, TripPredictor, TripResult
from .pretrained import SENSORS, pretrained
from .records import Records
from .style import Decision, StyleModel

_RECORD_LAYOUT = 3
_MOST_IN_A_TASK = 16
_BYTES_IN_A_TASK = 2**25
_TASKS_FOR_EACH_WORKER = 8
_ASSUMED_CLUSTER_WORKERS = 16


class Results(list[TripResult]):
    """A list of results. ``skipped`` has the ``path`` and ``reason`` of each file without one."""

    skipped: Sequence[Skipped] = ()


def predict(
    data: Any,
    model: StyleModel | str | Path | None = None,
    backend: str | Backend = "fast",
    target: str | None = None,
    abstain: bool = True,
    passengers: Passengers | None = None,
    **options: Any,
) -> Results:
    """The facts and the style of each trip in ``data``: paths, DataFrames or trips.

    Without a ``model`` or its path, each trip gets the packaged model that suits its channels,
    which is for non-commercial use only. ``options`` are those of `read_trips`. A trip that cannot
    be used raises `InputError`; `predict_fleet` goes on instead.

    >>> import neurohdc
    >>> result = predict(neurohdc.synthetic_trips(drivers=1, minutes=2)[0])[0]
    >>> result.model, len(result.windows)
    ('uah-all-noncommercial', 7)
    """
    is_one = isinstance(data, Trip | str | Path) or hasattr(data, "columns")
    items = [data] if is_one else list(data)
    are_trips = all(isinstance(item, Trip) for item in items)
    trips = items if are_trips else read_trips(items, **{"keep_repeats": True, **options})
    results = Results()
    results.skipped = getattr(data if are_trips else trips, "skipped", ())
    predictor = _predictor(model, backend, target, abstain, passengers)
    for outcome in predictor(trips, [""] * len(trips)):
        if isinstance(outcome, Failure):
            raise InputError(outcome.error)
        results.append(outcome)
    return results


def predict_fleet(
    paths: Paths,
    model: StyleModel | str | Path | None = None,
    backend: str | Backend = "fast",
    target: str | None = None,
    abstain: bool = True,
    workers: Workers | None = None,
    keep: str | Path | None = None,
    detailed: int = 0,
    progress: Progress = no_progress,
    on_skip: Callable[[Skipped], object] = lambda skipped: None,
    passengers: Passengers | None = None,
    **options: Any,
) -> Generator[TripResult | Failure, None, None]:
    """Yield the outcome of each trip under ``paths``, in order, holding only a few at a time.

    Parameters
    ----------
    workers
        They read the files themselves, so those of a cluster must see the same paths.
    keep
        A folder for each recording's result. A later call reuses it, unless the recording, the
        model or an argument has changed.
    detailed
        How many trips, from the first, get what a report draws.
    on_skip
        Called for each file that is not a recording.
    passengers
        A `PassengerFilter`, which gives each result its ``role``.
    """
    workers = workers or Workers()
    predictor = _predictor(model, backend, target, abstain, passengers)
    settings = asdict(ReadOptions(**options))
    found, others = search_paths(paths)
    for other in others:
        on_skip(other)
    recordings = [path.absolute() if workers.scheduler else path for path in found]
    records = Records(keep) if keep is not None else None
    shared = _shared_key(predictor, settings) if records else {}
    stamps, sizes = zip(*map(_stamp, recordings), strict=True) if recordings else ((), ())

    def key(index: int) -> State:
        own = {"path": str(recordings[index].absolute()), "stamp": stamps[index]}
        return shared | own | {"detailed": max(detailed - index, 0)}

    def task(indices: Sequence[int]) -> tuple[list[Path], int]:
        return [recordings[index] for index in indices], max(detailed - indices[0], 0)

    missing = [i for i in range(len(recordings)) if not (records and records.find(key(i)))]
    batches = _batches(missing, sizes, detailed, workers)
    # With one batch, the steps of the run say more than the count of recordings.
    inner = progress if len(batches) == 1 and workers.is_this_process else no_progress
    work = partial(_predict_batch, predictor, options, inner)
    fresh = chain.from_iterable(workers.map(work, map(task, batches)))
    to_do, names = set(missing), Counter[str]()
    for index, path in enumerate(recordings):
        state = records.find(key(index)) if records and index not in to_do else None
        reused = state is not None
        if state is None:
            state = next(fresh) if index in to_do else work(task([index]))[0]
            if records and not state["unread"]:
                records.store(key(index), state)
        progress(index + 1, len(recordings))
        for stored in state["skipped"]:
            on_skip(Skipped(*stored))
        yield from _outcomes(state, str(path), reused, names)
    next(fresh, None)  # lets the workers go


def require_a_result(outcomes: Iterator[TripResult | Failure]) -> Iterator[TripResult | Failure]:
    """The same outcomes, once one trip has worked. If none does, that is one `InputError`."""
    failures: list[Failure] = []
    for outcome in outcomes:
        if isinstance(outcome, TripResult):
            return chain(failures, [outcome], outcomes)
        failures.append(outcome)
    others = f" (all {len(failures):,} failed)" if len(failures) > 1 else ""
    raise InputError(failures[0].error + others if failures else "there are no trips")


def _predictor(
    model: StyleModel | str | Path | None,
    backend: str | Backend,
    target: str | None,
    abstain: bool,
    passengers: Passengers | None,
) -> TripPredictor:
    loaded = StyleModel.load(model) if isinstance(model, str | Path) else model
    return TripPredictor(loaded, get_backend(backend), target, abstain, passengers)


def _shared_key(predictor: TripPredictor, settings: State) -> State:
    models = [predictor.model] if predictor.model else map(pretrained, SENSORS)
    return {
        "models": [model.digest() for model in models],
        "backend": [predictor.backend.name, repr(getattr(predictor.backend, "hardware", None))],
        "layout": _RECORD_LAYOUT,
        "target": predictor.target,
        "abstain": predictor.abstain,
        "passengers": predictor.passengers and predictor.passengers.key(),
        "options": settings,
    }


def _stamp(recording: Path) -> tuple[str, int]:
    """A text that changes whenever a file of the recording does, and their size.

    Unlike the time of modification, the time of the last change of status cannot be set back.
    """
    facts, size = [], 0
    for path in files_under(recording):
        with suppress(OSError):  # reading it will say what is wrong
            status = path.stat()
            own = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            facts.append((os.path.relpath(path, recording), own))
            size += status.st_size
    return digest(facts), size


def _batches(
    indices: list[int], sizes: Sequence[int], detailed: int, workers: Workers
) -> list[list[int]]:
    """Small recordings share a task. Those that a report draws go alone."""
    count = _ASSUMED_CLUSTER_WORKERS if workers.scheduler else worker_count(workers.jobs)
    even_share = len(indices) // (count * _TASKS_FOR_EACH_WORKER)
    most = _MOST_IN_A_TASK if workers.is_this_process else min(even_share, _MOST_IN_A_TASK)
    weights = [_BYTES_IN_A_TASK if index < detailed else sizes[index] for index in indices]
    return [indices[batch] for batch in batched(weights, _BYTES_IN_A_TASK, most)]


def _predict_batch(
    predictor: TripPredictor, options: State, progress: Progress, task: tuple[list[Path], int]
) -> list[State]:
    """For each recording its ``outcomes``, messages on what is ``unread``, and the ``skipped``."""
    paths, detailed = task
    read = [_read(path, options) for path in paths]
    trips = [trip for own, _ in read for trip in own]
    sources = [str(path) for path, (own, _) in zip(paths, read, strict=True) for _ in own]
    outcomes = iter(predictor(trips, sources, detailed, progress))
    return [{"outcomes": [_stored(next(outcomes)) for _ in own], **rest} for own, rest in read]


def _stored(outcome: TripResult | Failure) -> State:
    if isinstance(outcome, Failure):
        return vars(outcome)
    notes = (note if isinstance(note, Note) else Note(note) for note in outcome.notes)
    return vars(outcome) | {
        "notes": [[str(note), note.kind, note.subjects] for note in notes],
        "facts": outcome.facts and vars(outcome.facts),
    }


def _read(path: Path, options: State) -> tuple[list[Trip], State]:
    trips, errors, skipped = [], [], []
    try:
        for found in survey(path, **options):
            if isinstance(found, Trip):
                trips.append(found)
            elif found.failed:
                inside = found.reason.startswith(found.path)
                errors.append(found.reason if inside else f"{found.path}: {found.reason}")
            else:
                skipped.append(found)
    except NeurohdcError as error:
        errors.append(str(error))
    except Exception as error:  # whatever one file does to a reader must not cost the others
        errors.append(f"{path}: cannot be read ({type(error).__name__}: {error})")
    return trips, {"unread": errors, "skipped": skipped}


def _outcomes(
    state: State, source: str, reused: bool, names: Counter[str]
) -> Iterator[TripResult | Failure]:
    for error in state["unread"]:
        yield Failure(source, error)
    for stored in state["outcomes"]:
        if "error" in stored:
            yield Failure(source, stored["error"])
            continue
        result = TripResult(**stored)
        names[result.trip] += 1
        count = names[result.trip]
        yield replace(
            result,
            trip=result.trip if count == 1 else f"{result.trip} ({count})",
            source=source,
            classes=tuple(result.classes),
            notes=tuple(Note(*note) for note in stored["notes"]),
            channels=tuple(result.channels),
            windows=[Decision(*window) for window in result.windows],
            facts=stored["facts"] and DriveFacts.of_fields(stored["facts"]),
            reused=reused,
        )
