"""The one table, and the ways to write a number, for both the terminal and a page."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple


class ReportTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@contextmanager
def csv_writer(path: str | Path) -> Iterator[Any]:
    """With a byte-order mark, without which spreadsheets misread names that are not ASCII."""
    from ..storage import atomic_write

    with atomic_write(path) as file:
        yield csv.writer(codecs.getwriter("utf-8-sig")(file, "backslashreplace"))


def origin(synthetic: bool) -> str:
    return "synthetic" if synthetic else "real"


def clock(seconds: float) -> str:
    """
    >>> clock(67.9), clock(3725)
    ('1:08', '1:02:05')
    """
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def rounded(value: float) -> str:
    """To three digits.

    >>> rounded(12345), rounded(0.0000123456)
    ('12,300', '0.0000123')
    """
    return f"{float(f'{value:.3g}'):,.12f}".rstrip("0").rstrip(".")


def times(ratio: float) -> str:
    return f"{rounded(ratio)}×"


def quantity(value: float, unit: str = "") -> str:
    """Three digits and an SI prefix, which a line break cannot part.

    >>> quantity(8.456e-7, "J").split()
    ['846', 'nJ']
    """
    from matplotlib.ticker import EngFormatter

    return EngFormatter(unit, sep="\N{NO-BREAK SPACE}")(float(f"{value:.3g}")).strip()
