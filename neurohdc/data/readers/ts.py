"""The .ts format of the UEA and UCR archives, as aeon and sktime write it."""

from functools import cache
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..labels import are_distinct, label_key, spellings
from ..trip import Trip
from .files import AnyPath, decode, open_file, plain_name

_MAX_FILE_BYTES = 2 << 30


def read_ts(path: str | Path) -> tuple[np.ndarray | list[np.ndarray], np.ndarray | None]:
    """The cases of a .ts file, and their labels if it has any.

    Cases are one array shaped (cases, channels, time), or a list of (channels, time) arrays if
    their lengths differ. A missing value is NaN.
    """
    cases, labels = _parse(Path(path))
    equal = len({case.shape for case in cases}) == 1
    return np.array(cases) if equal else cases, np.array(labels) if labels else None


def read_ts_trips(file: AnyPath) -> list[Trip]:
    """One trip for each case, with one sample a second."""
    cases, labels = _parse(file)
    return [
        Trip(
            f"{plain_name(file).stem}/{number + 1}",
            1.0,
            np.arange(case.shape[1], dtype=float),
            {f"channel_{at + 1}": values for at, values in enumerate(case)},
            label=labels[number] if labels else None,
            is_case=True,
        )
        for number, case in enumerate(cases)
    ]


def _parse(file: AnyPath) -> tuple[list[np.ndarray], list[str]]:
    with open_file(file, _MAX_FILE_BYTES) as stream:
        lines = enumerate(decode(stream.read())[0].splitlines(), 1)
    tags: dict[str, list[str]] = {}
    for _, line in lines:
        tag, *words = line.split() or [""]
        tags[tag.lower()] = [word.lower() for word in words[:1]] + words[1:]
        if tag.lower() == "@data":
            break
    else:
        raise InputError(f"{file}: is not a .ts file of time series: it has no line @data")
    for tag, what in (("@timestamps", "time stamps"), ("@targetlabel", "regression targets")):
        if tags.get(tag, [])[:1] == ["true"]:
            raise InputError(f"{file}: has {what}, which are not supported in .ts files")
    labelled, *classes = tags.get("@classlabel") or ["false"]
    exact = not are_distinct(classes)  # the file tells "a" from "A"
    spelling = str if exact else cache(label_key)
    allowed = set(map(spelling, classes))

    cases: list[np.ndarray] = []
    labels = []
    for number, line in lines:
        if not line.strip() or line.startswith("#"):
            continue
        parts = line.strip().rstrip(":").split(":")
        if labelled == "true":
            labels.append(parts.pop().strip())
            if not parts or (classes and spelling(labels[-1]) not in allowed):
                raise InputError(
                    f"{file}: line {number} does not end in one of the labels of @classLabel; "
                    "the file is cut short or garbled"
                )
        cases.append(_parse_case(parts, f"{file}: line {number}"))
        if len(cases[-1]) != len(cases[0]):
            raise InputError(
                f"{file}: line {number} has {len(cases[-1])} channels, but the first case has "
                f"{len(cases[0])}"
            )
    if not cases:
        raise InputError(f"{file}: has no cases after @data")
    if exact:
        return cases, labels
    spelled = spellings((label, 1) for label in labels)
    return cases, [spelled[label] or label for label in labels]


def _parse_case(channels: list[str], where: str) -> np.ndarray:
    try:
        case = np.array([channel.replace("?", "nan").split(",") for channel in channels], float)
    except ValueError as error:
        raise InputError(
            f"{where} should hold channels of equal length, made of numbers"
        ) from error
    case[~(np.abs(case) < 1e30)] = np.nan
    # Some sets pad their shorter cases with missing values.
    used = np.flatnonzero(~np.isnan(case).all(axis=0))
    if len(used) == 0:
        raise InputError(f"{where} has no values")
    return case[:, : used[-1] + 1]
