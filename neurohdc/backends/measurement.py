"""The file in which a deployed run reports back. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..graph import Graph
from ..storage import write_text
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
    return hashlib.sha256(text.encode()).hexdigest()


def read_measurement(path: str | Path) -> Measurement:
    """Read the ``measurement.json`` that a deployed ``run.py`` wrote."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(_MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    try:
        fields = json.loads(content)
        if fields.pop("format") != _FORMAT:
            raise ValueError("it has another format")
        if fields.pop("version") <= _VERSION:
            chip = fields.pop("chip")
            return _checked(Measurement(**fields, chip=chip and _checked(ChipReading(**chip))))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged or not a {_FORMAT} ({error})") from error
    raise InputError(f"{path}: was written by a newer neurohdc; upgrade neurohdc")


def _checked(record: Any) -> Any:
    for name, annotation in record.__annotations__.items():
        value = getattr(record, name)
        if annotation in ("int", "float"):
            if not isinstance(value, (int, float)) or not math.isfinite(value):
                raise ValueError(f"{name} is not a number")
            if name in ("steps", "seconds", "data_seconds") and value <= 0:
                raise ValueError(f"{name} is not positive")
        elif annotation == "str" and not isinstance(value, str):
            raise ValueError(f"{name} is not text")
    return record
