"""Which files list labelled intervals, and for which recording."""

import re
from collections.abc import Iterable

from ...errors import InputError
from .files import AnyPath, plain_name

_NAME = re.compile(r"(?:(.+)[._ -])?labels\.(?:csv|tsv|txt)")


def owner(file: AnyPath) -> str | None:
    """The stem of the recording that such a file is named after; "" for plain ``labels.csv``."""
    match = _NAME.fullmatch(plain_name(file).name.casefold())
    return (match[1] or "") if match else None


def lists_intervals(file: AnyPath) -> bool:
    """A recording may be called ``labels.csv`` too. Its headers tell."""
    if owner(file) is None or not file.is_file():
        return False
    from ..tables.table import open_table
    from .intervals import interval_columns

    try:
        return bool(interval_columns(open_table(file)).keys() & {"start", "end"})
    except InputError:
        return False


def labels_for(recording: AnyPath, files: Iterable[AnyPath]) -> AnyPath | None:
    """The one of ``files`` that is named after the recording, or else the plain one."""
    owners = {owner(file): file for file in files}
    return owners.get(plain_name(recording).stem.casefold()) or owners.get("")
