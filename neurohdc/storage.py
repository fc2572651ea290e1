"""Atomic writes, and versioned files that hold plain data and can never run code.

A stored file is a NumPy ``.npz`` archive. Its member ``header`` is UTF-8 JSON,
``{"format", "version", "state"}``, in which ``{"$array": member}`` stands for an array.
"""

from __future__ import annotations

import json
import os
import uuid
import zipfile
import zlib
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Callable, Dict, Iterator, TypeVar

import numpy as np

from .errors import InputError

State = Dict[str, Any]
"""Nested dicts and lists of JSON values and NumPy arrays."""

MAX_STORED_BYTES = 2**30

_Stored = TypeVar("_Stored")
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def atomic_write(path: str | Path) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces ``path`` only once it is whole."""
    path = Path(path)
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def save_state(path: str | Path, format_name: str, version: int, state: State) -> None:
    """Write ``state`` atomically, marked with its format and version."""
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value.dtype.hasobject:
            raise TypeError("arrays of Python objects cannot be stored")
        member = str(len(arrays))
        arrays[member] = value
        return {"$array": member}

    header = json.dumps(
        {"format": format_name, "version": version, "state": state}, default=set_aside
    )
    with atomic_write(path) as file:
        np.savez_compressed(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def load_state(
    path: str | Path, format_name: str, version: int, build: Callable[[State], _Stored]
) -> _Stored:
    """Read a file written by `save_state` and hand its state to ``build``.

    Whatever ``build`` raises on a malformed state is reported as damage to the file.
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    try:
        with file:
            header = _read_header(file)
        if header["format"] != format_name:
            problem = f"holds a neurohdc {header['format']}, not a {format_name}"
        elif header["version"] > version:
            problem = (
                f"was written by a newer neurohdc (format {header['version']}; this one reads "
                f"up to {version}); upgrade neurohdc"
            )
        else:
            return build(header["state"])
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(f"{path}: is damaged or not a neurohdc {format_name} ({error})") from error
    raise InputError(f"{path}: {problem}")


def _read_header(file: IO[bytes]) -> State:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_STORED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_STORED_BYTES >> 20} MiB")

        def read(member: str) -> np.ndarray:
            with archive.open(f"{member}.npy") as stream:
                return np.lib.format.read_array(stream, allow_pickle=False)

        return json.loads(
            read("header").tobytes(),
            object_hook=lambda node: read(node["$array"]) if "$array" in node else node,
        )
