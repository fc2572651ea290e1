"""The one way in which an HDF5 file, such as a NIR or a NetX file, is read."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, require
from ..storage import MAX_STORED_BYTES

Tree = dict[str, Any]
"""Groups as dicts. Their entries are arrays, NumPy scalars, `str`, or arrays of `str`."""

MAX_ENTRIES = 50_000
MAX_DEPTH = 32
SIGNATURE = b"\x89HDF\r\n\x1a\n"


class _RefusedError(Exception):
    """Says what the file does that is not allowed."""


def read_hdf5(path: str | Path) -> Tree:
    """All of a file as plain data. Attributes are not read."""
    require("h5py", "export")
    import h5py

    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    try:
        with file, h5py.File(file, "r") as root:
            return _Reader().group(root, 0)
    except _RefusedError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        raise InputError(f"{path}: is damaged or not an HDF5 file ({error})") from error


class _Reader:
    def __init__(self) -> None:
        self.entries = self.bytes = 0

    def group(self, group: Any, depth: int) -> Tree:
        import h5py

        if depth > MAX_DEPTH:
            raise _RefusedError(f"its groups are nested more than {MAX_DEPTH} deep")
        self.entries += len(group)
        if self.entries > MAX_ENTRIES:
            raise _RefusedError(f"has more than {MAX_ENTRIES:,} entries")
        tree = {}
        for name in group:
            if not isinstance(group.get(name, getlink=True), h5py.HardLink):
                raise _RefusedError(f"{name!r} is a link, and links are not followed")
            entry = group[name]
            is_group = isinstance(entry, h5py.Group)
            tree[name] = self.group(entry, depth + 1) if is_group else self.dataset(entry)
        return tree

    def dataset(self, dataset: Any) -> Any:
        import h5py
        from h5py import h5z

        layout = dataset.id.get_create_plist()
        if dataset.is_virtual or layout.get_external_count():
            raise _RefusedError(f"{dataset.name!r} keeps its data elsewhere, which is not followed")
        built_in = {h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32, h5z.FILTER_LZF}
        if any(layout.get_filter(i)[0] not in built_in for i in range(layout.get_nfilters())):
            raise _RefusedError(f"{dataset.name!r} is compressed with neither gzip nor lzf")
        is_text = h5py.check_string_dtype(dataset.dtype) is not None
        if dataset.shape is None or not (is_text or dataset.dtype.kind in "biuf"):
            raise _RefusedError(f"{dataset.name!r} holds neither real numbers nor text")
        self.bytes += dataset.dtype.itemsize * max(dataset.size, math.prod(dataset.chunks or ()))
        if self.bytes > MAX_STORED_BYTES:
            raise _RefusedError(f"unpacks to more than {MAX_STORED_BYTES >> 20} MiB")
        value = dataset.asstr("utf-8")[()] if is_text else dataset[()]
        return value.astype(np.str_) if is_text and dataset.shape else value
