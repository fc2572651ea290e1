"""The file in which a deployed run reports back. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..graph import Graph
from ..storage import digest, write_text
from .hardware import ChipReading

_FORMAT = "neurohdc measurement"
_VERSION = 1
_MAX_BYTES = 2**20


@dataclass(frozen=True)
class Measurement:
    """One run of a deployed folder. Only ``chip`` holds figures that were measured on a chip.

    ``backend`` ends in ``-hardware`` after a run on a chip. ``graph`` is the `graph_digest` of
    what ran. ``steps`` counts input rows, and ``data_seconds`` is how much of a recording they
    cover. ``spikes`` were expected in the compared ``layers``. ``seconds`` is stepping time.
    ``system`` names the partition, board or host. All text is the user's: escape it in a page.
    """

    model: str
    graph: str
    target: str
    backend: str
    system: str
    steps: int
    data_seconds: float
    layers: list[str]
    spikes: int
    mismatches: int
    seconds: float
    chip: ChipReading | None

    def save(self, path: str | Path) -> None:
        document = {"format": _FORMAT, "version": _VERSION, **asdict(self)}
        write_text(path, json.dumps(document, indent=2) + "\n")


def graph_digest(graph: Graph) -> str:
    """The SHA-256 of a graph's content, the same on every machine."""
    text = json.dumps(graph.to_state(), sort_keys=True, default=lambda array: array.tolist())
    return digest(text.encode())


def read_measurement(path: str | Path) -> Measurement:
    """Read the ``measurement.json`` that a deployed ``run.py`` wrote."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document["format"] != _FORMAT:
            raise ValueError("it has another format")
        if _field(document, "version", "int") <= _VERSION:
            chip = document["chip"] and _record(ChipReading, document["chip"])
            return _record(Measurement, {**document, "chip": chip})
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is damaged or not a {_FORMAT} ({cause})") from error
    raise InputError(f"{path}: was written by a newer neurohdc; upgrade neurohdc")


def _record(kind: Any, document: dict[str, Any]) -> Any:
    """Keys that ``kind`` does not have, such as a user's notes, are left aside."""
    return kind(*(_field(document, field.name, field.type) for field in fields(kind)))


def _field(document: dict[str, Any], name: str, annotation: object) -> Any:
    value = document[name]
    if annotation in ("int", "float"):
        if not isinstance(value, (int, float)) or not math.isfinite(value):
            raise ValueError(f"{name} is not a number")
        if name in ("steps", "seconds", "data_seconds") and value <= 0:
            raise ValueError(f"{name} is not positive")
    elif annotation == "str" and not isinstance(value, str):
        raise ValueError(f"{name} is not text")
    return value
