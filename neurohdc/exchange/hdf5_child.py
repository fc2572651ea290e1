"""The script that reads an HDF5 file from standard input, within limits of time and memory.

Its argument is how deep groups may be nested. It writes a line of JSON: a refusal, or the groups
with their texts. In that, each null stands for one of the arrays that follow in NumPy's format.
"""

import json
import math
import mmap
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5z

MAX_ENTRIES = 50_000
MAX_VALUES = 2**27
MAX_BYTES = 2**30

_FILTERS = {h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32, h5z.FILTER_LZF}
_MOST_CHUNKS = 2**18
_BYTES_OF_A_CHUNK = 2**13  # what HDF5 needs to keep track of one


class _RefusedError(Exception):
    """Says what the file does that is not allowed."""


class _Budget:
    """Lets the process have the time and memory that the file has so far accounted for."""

    def __init__(self, file_bytes: int) -> None:
        self.start, self.held = time.process_time(), 0
        self.entries = self.values = self.bytes = self.chunks = 0
        self.file_bytes = min(file_bytes, MAX_BYTES)
        with suppress(OSError):
            self.held = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        self.add()

    def add(self, entries: int = 0, values: int = 0, size: int = 0, chunks: int = 0) -> None:
        self.entries += entries
        self.values += values
        self.bytes += size
        self.chunks += chunks
        for count, most, what in (
            (self.entries, MAX_ENTRIES, "entries"),
            (self.values, MAX_VALUES, "values"),
            (self.bytes, MAX_BYTES, "bytes once it is unpacked"),
            (self.chunks, _MOST_CHUNKS, "chunks"),
        ):
            if count > most:
                raise _RefusedError(f"is too large: it has more than {most:,} {what}")
        if sys.platform == "win32":
            return
        import resource

        work = 4 * (self.file_bytes + self.bytes) + _BYTES_OF_A_CHUNK * (self.chunks + self.entries)
        seconds = self.start + 2 + self.entries / 200 + work / 2**25
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: math.ceil(seconds)}
        if self.held:
            limits[resource.RLIMIT_AS] = self.held + 2**28 + work
        for kind, limit in limits.items():
            with suppress(ValueError, OSError):  # the system's own limit is lower
                resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))


def _survey(group: h5py.Group, depth: int, most_depth: int, budget: _Budget) -> None:
    """Check all that the file declares, before any of it is unpacked."""
    if depth > most_depth:
        raise _RefusedError(f"its groups are nested more than {most_depth} deep")
    budget.add(entries=len(group))
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise _RefusedError(f"{name[:80]!r} is a link, and links are not followed")
        if isinstance(entry := group[name], h5py.Group):
            _survey(entry, depth + 1, most_depth, budget)
        else:
            _survey_dataset(entry, repr(name[:80]), budget)


def _survey_dataset(dataset: h5py.Dataset, name: str, budget: _Budget) -> None:
    layout = dataset.id.get_create_plist()
    if dataset.is_virtual or layout.get_external_count():
        raise _RefusedError(f"{name} keeps its data elsewhere, which is not followed")
    if any(layout.get_filter(i)[0] not in _FILTERS for i in range(layout.get_nfilters())):
        raise _RefusedError(f"{name} is compressed with neither gzip nor lzf")
    is_text = h5py.check_string_dtype(dataset.dtype) is not None
    if dataset.shape is None or not (is_text or dataset.dtype.kind in "biuf"):
        raise _RefusedError(f"{name} holds neither real numbers nor text")
    chunk = dataset.chunks or [max(size, 1) for size in dataset.shape]
    chunks = math.prod(-(-size // part) for size, part in zip(dataset.shape, chunk, strict=True))
    values = max(math.prod(dataset.shape), math.prod(chunk))
    budget.add(values * (is_text and values > 1), values, values * dataset.dtype.itemsize, chunks)


def _read(entry: Any, arrays: list[np.ndarray], budget: _Budget) -> Any:
    if isinstance(entry, h5py.Group):
        return {name: _read(part, arrays, budget) for name, part in entry.items()}
    if not h5py.check_string_dtype(entry.dtype):
        values = np.asarray(entry[()])
        arrays.append(values.astype(values.dtype.newbyteorder("=").str, copy=False))
        return None
    text = entry.asstr("utf-8")[()]
    texts = text.ravel() if entry.shape else [text]
    budget.add(size=4 * len(texts) * max(map(len, texts), default=0))
    if not entry.shape:
        return text
    arrays.append(text.astype(np.str_))
    return None


def main() -> None:
    arrays: list[np.ndarray] = []
    budget = _Budget(os.fstat(0).st_size)
    try:
        with h5py.File(sys.stdin.buffer, "r") as root:
            _survey(root, 0, int(sys.argv[1]), budget)
            outline = _read(root, arrays, budget)
        line = json.dumps(outline)
    except _RefusedError as error:
        line, arrays = json.dumps(str(error)), []
    except Exception as error:
        reason = str(error)[:200] or type(error).__name__
        line, arrays = json.dumps(f"is damaged or not an HDF5 file ({reason})"), []
    sys.stdout.buffer.write(f"{line}\n".encode())
    for array in arrays:
        np.lib.format.write_array(sys.stdout.buffer, array, allow_pickle=False)


if __name__ == "__main__":
    main()
