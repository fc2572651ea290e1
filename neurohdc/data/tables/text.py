"""A file's text as UTF-8, in a form that Arrow can read."""

import codecs
import os
import shutil
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

import pyarrow as pa

from ...errors import InputError
from ..readers.files import AnyPath, decode, is_compressed, open_file, reading

_MAX_BYTES_TO_DECODE = 1 << 30


@dataclass(frozen=True)
class Text:
    """``content`` is None where the file itself can be read from disk, as it is."""

    source: str
    content: pa.Buffer | None = None
    encoding: str = "utf_8"

    def open(self) -> pa.NativeFile:
        """Arrow reads ahead on a thread of its own, which on a Python file can hang the exit."""
        if self.content is None:
            return pa.OSFile(os.fsencode(self.source))
        return pa.BufferReader(self.content)

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(min(size, stream.size()))


def in_memory(source: str, stream: IO[bytes], encoding: str = "utf_8") -> Text:
    content = pa.BufferOutputStream()
    shutil.copyfileobj(stream, content)
    return Text(source, content.getvalue(), encoding)


def as_it_is(file: AnyPath) -> Text:
    with open_file(file) as stream:
        on_disk = isinstance(file, Path) and not is_compressed(file)
        return Text(str(file)) if on_disk else in_memory(str(file), stream)


def utf8_text(file: AnyPath) -> Text:
    """A table that is UTF-8 already is not loaded, since it may be gigabytes long."""
    text = as_it_is(file)
    with reading(file), text.open() as stream:
        try:
            for _ in codecs.iterdecode(iter(lambda: stream.read(1 << 20), b""), "utf-8"):
                pass
        except UnicodeDecodeError:
            if stream.size() > _MAX_BYTES_TO_DECODE:
                raise InputError(f"{file}: is over 1 GiB, so it must be saved as UTF-8") from None
            decoded, encoding = decode(text.head(stream.size()))
            return in_memory(text.source, BytesIO(decoded.encode()), encoding)
    return text
