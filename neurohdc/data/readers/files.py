"""Files on disk, compressed and in zips behind one interface, with the limits on their size."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO

from ...errors import InputError

MAX_FILE_BYTES = 4 << 30
MAX_ZIP_BYTES = 16 << 30
MAX_ZIP_MEMBERS = 50_000
MAX_ZIP_DEPTH = 20
MAX_ZIP_RATIO = 200
_SMALL_ZIP_BYTES = 32 << 20  # up to here any ratio is harmless
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # the modules that open them
# What spreadsheets save. Latin-1 takes any byte, so there is always an answer.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


@dataclass(eq=False)
class ZipPath:
    """A file or folder in a zip, with those methods of `Path` that the readers use."""

    archive: zipfile.ZipFile
    path: Path
    member: zipfile.ZipInfo | None = None
    children: dict[str, "ZipPath"] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def stem(self) -> str:
        return self.path.stem

    @property
    def suffix(self) -> str:
        return self.path.suffix

    def is_dir(self) -> bool:
        return self.member is None

    def is_file(self) -> bool:
        return self.member is not None

    def iterdir(self) -> Iterator["ZipPath"]:
        return iter(self.children.values())

    def resolve(self) -> Path:
        return self.path.resolve()


AnyPath = Path | ZipPath
Leftovers = dict[AnyPath, str]
"""What a recording's folder holds besides, each with the reason to skip it, or ""."""


def is_compressed(file: AnyPath) -> bool:
    return file.suffix.lower() in _COMPRESSIONS


def plain_name(file: AnyPath) -> PurePath:
    """The name without the suffix of a compression."""
    return PurePath(file.stem if is_compressed(file) else file.name)


def folder_name(folder: AnyPath) -> str:
    is_zip = isinstance(folder, ZipPath) and folder.suffix.lower() == ".zip"
    return folder.stem if is_zip else folder.resolve().name


def decode(data: bytes) -> tuple[str, str]:
    """The text without a byte-order mark, and the name of its encoding."""
    if data.isascii():  # spares the import
        return data.decode(), "utf_8"
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf")).best()
    assert best is not None
    return str(best), best.encoding


def contents(folder: AnyPath) -> dict[str, AnyPath]:
    """What a folder holds, sorted, by lower-case name. A file holds nothing."""
    if not folder.is_dir():
        return {}
    with reading(folder):
        entries: list[AnyPath] = list(folder.iterdir())
    found: dict[str, AnyPath] = {}
    for entry in sorted(entries, key=lambda entry: entry.name):
        key = entry.name.lower()
        found[f"{key}/{entry.name}" if key in found else key] = entry
    return found


def find(folder: AnyPath, path: str) -> AnyPath | None:
    """The entry at a lower-case relative ``path``, whatever the case of its real name."""
    first, _, rest = path.partition("/")
    entry = contents(folder).get(first)
    return find(entry, rest) if entry is not None and rest else entry


@contextmanager
def reading(entry: AnyPath) -> Iterator[None]:
    """Report a failure of the disk or of a zip as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{entry}: cannot be read ({error.strerror or error})") from error
    except (*_BROKEN_ZIP, lzma.LZMAError) as error:
        what = "compressed file" if is_compressed(entry) else "zip"
        raise InputError(f"{entry}: the {what} is damaged or cut short ({error})") from error


@contextmanager
def open_file(file: AnyPath, limit: int = MAX_FILE_BYTES) -> Iterator[IO[bytes]]:
    with reading(file):
        if not file.is_file():
            raise InputError(f"{file}: is not a regular file")
        if isinstance(file, ZipPath):
            assert file.member is not None
            if file.member.flag_bits & 1:
                raise InputError(f"{file}: is protected by a password; unpack the zip first")
            size, stream = file.member.file_size, file.archive.open(file.member)
        else:
            size, stream = file.stat().st_size, file.open("rb")
        with stream:
            if size > limit:
                raise InputError(f"{file}: is larger than the limit of {limit >> 20:,} MiB")
            yield _unpacked(file, stream, size, limit) if is_compressed(file) else stream


def _unpacked(file: AnyPath, stream: IO[bytes], size: int, limit: int) -> IO[bytes]:
    """A compressed file does not say its true size, so it is counted as it comes."""
    limit, content = min(limit, _most_unpacked(size)), BytesIO()
    with import_module(_COMPRESSIONS[file.suffix.lower()]).open(stream) as source:
        while piece := source.read(1 << 20):
            content.write(piece)
            if content.tell() > limit:
                raise InputError(f"{file}: unpacks to more than the limit of {limit >> 20:,} MiB")
    content.seek(0)
    return content


def _most_unpacked(size: int) -> int:
    return min(MAX_ZIP_BYTES, max(_SMALL_ZIP_BYTES, MAX_ZIP_RATIO * size))


@contextmanager
def open_zip(path: Path) -> Iterator[ZipPath]:
    """The zip as a folder. Nothing is unpacked to disk."""
    with open_file(path, MAX_ZIP_BYTES) as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        refuse_oversized(path, members, path.stat().st_size)
        root = ZipPath(archive, path)
        for member in members:
            parts = [part for part in member.filename.replace("\\", "/").split("/") if part]
            if len(parts) > MAX_ZIP_DEPTH:
                raise InputError(f"{path}: nests folders deeper than the limit of {MAX_ZIP_DEPTH}")
            entry = root
            for part in parts:
                if part not in entry.children:
                    entry.children[part] = ZipPath(archive, entry.path / part)
                entry = entry.children[part]
            if parts and not member.filename.endswith(("/", "\\")):
                entry.member = member
        yield root


def refuse_oversized(path: AnyPath, members: list[zipfile.ZipInfo], size: int) -> None:
    if len(members) > MAX_ZIP_MEMBERS:
        raise InputError(f"{path}: holds more than the limit of {MAX_ZIP_MEMBERS:,} files")
    unpacked = sum(member.file_size for member in members)
    if unpacked > _most_unpacked(size):
        raise InputError(
            f"{path}: unpacks to {unpacked >> 20:,} MiB; the limit is {MAX_ZIP_BYTES >> 30} GiB, "
            f"and {MAX_ZIP_RATIO} times the size of the zip"
        )
