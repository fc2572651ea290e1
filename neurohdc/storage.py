"""Atomic writes, and versioned files that hold plain data and can never run code.

A stored file is a NumPy ``.npz`` archive. Its member ``header`` is UTF-8 JSON,
``{"format", "version", "state"}``, in which ``{"$array": member}`` stands for an array.
"""

from __future__ import annotations

import errno
import hashlib
import io
import json
import os
import re
import shutil
import stat
import tempfile
import uuid
import zipfile
import zlib
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Callable, Dict, Iterator, TypeVar

import numpy as np

from .errors import InputError

State = Dict[str, Any]
"""Nested dicts and lists of JSON values and NumPy arrays."""

MAX_STORED_BYTES = 2**30

_OPEN_FILES = "/proc/self/fd"
_FORMULA = re.compile(r"""(^|[,;|\t\r\n])(?=[\s"]*[-=+@])|[ :](?="*(=|[-+@]\w*[(|]))""")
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
    """Yield a binary file that replaces ``path`` only once it is whole.

    A link is followed, and an earlier file's mode and owner are kept. A pipe or a device is
    written to, not replaced.
    """
    with _writing(path):
        if _is_stream(path):
            with tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                with Path(path).open("ab") as stream:
                    shutil.copyfileobj(file, stream)
        else:
            with _replacing(Path(os.path.realpath(path))) as replacement:
                yield replacement


def check_writable(path: str | Path, is_folder: bool = False) -> None:
    """Raise now what writing ``path``, or into it, would raise later. Nothing is left behind."""
    with _writing(path):
        target = Path(os.path.realpath(path))
        if not is_folder and _is_stream(path):
            _require_permission(Path(path))
            return
        if not is_folder:
            _require_permission(target)
            target = target.parent
        nearest = next(folder for folder in (target, *target.parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def _writing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error


def _require_permission(file: Path) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def _is_stream(path: str | Path) -> bool:
    """Whether it is a pipe, a device, or a name such as /dev/stdout for an open file."""
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    return not stat.S_ISREG(mode) or str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    _require_permission(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    nameless = _open_nameless(target.parent)
    try:
        with nameless or partial.open("x+b") as file:
            if target.exists() and os.name == "posix":
                earlier = target.stat()
                for owner in ((-1, earlier.st_gid), (earlier.st_uid, -1)):
                    with suppress(OSError):  # only root may give a file away
                        os.fchown(file.fileno(), *owner)
                with suppress(PermissionError):  # FAT has no modes
                    os.fchmod(file.fileno(), stat.S_IMODE(earlier.st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # Any src_dir_fd makes Python call linkat, which follows the link; it is unused.
                os.link(f"{_OPEN_FILES}/{file.fileno()}", partial, src_dir_fd=file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> IO[bytes] | None:
    """Where the system has such files, not even a killed process leaves half of one behind."""
    if hasattr(os, "O_TMPFILE") and Path(_OPEN_FILES).is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    return None


def files_under(path: Path, visited: set[Path] | None = None) -> Iterator[Path]:
    """The file itself, or all files in a folder, in a fixed order. Links are followed once."""
    visited = set() if visited is None else visited
    with suppress(OSError):
        if not path.is_dir():
            yield path
        elif path.resolve() not in visited:
            visited.add(path.resolve())
            for child in sorted(path.iterdir()):
                yield from files_under(child, visited)


def as_text(cell: Any) -> Any:
    """A CSV cell that no spreadsheet runs as a formula, whichever separator it splits at."""
    if not isinstance(cell, str) or cell.isalpha():
        return cell
    return _FORMULA.sub(r"\g<0>'", cell)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def digest(*parts: Any) -> str:
    """The SHA-256, in hex, of bytes as they are, and of any other part as JSON with sorted keys."""

    def summary(array: np.ndarray) -> list[Any]:
        return [array.shape, array.dtype.str, digest(array.tobytes())]

    total = hashlib.sha256()
    for part in parts:
        is_raw = isinstance(part, bytes)
        total.update(part if is_raw else json.dumps(part, sort_keys=True, default=summary).encode())
    return total.hexdigest()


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
    packed = io.BytesIO()  # NumPy leaves its archive open if the disk is full
    np.savez_compressed(packed, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    with atomic_write(path) as file:
        file.write(packed.getbuffer())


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
