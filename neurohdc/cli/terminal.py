"""Standard output and error, on which users' text stays text and a failure is one message."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from ..errors import InputError

# Control characters but tab and newline, and those that reverse the direction of writing.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Styled(str):
    """Text whose escape codes are our own."""


def visible(text: str) -> str:
    r"""Text with what a terminal would obey spelled out.

    >>> print(visible("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: object) -> str:
    return visible(str(text)).replace("\n", "\\n")


class PlainStream:
    """A text stream that writes only what is `visible` or `Styled`."""

    buffer = None  # or click might write past us

    def __init__(self, stream: Any, name: str) -> None:
        self.stream, self._name = stream, name

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        shown = text if isinstance(text, Styled) else visible(text)
        encoding = getattr(self.stream, "encoding", None) or "utf-8"
        if shown:  # click tries the stream with nothing, and would swallow the error
            with self._reporting():
                self.stream.write(shown.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._reporting():
            self.stream.flush()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Python would otherwise try the buffered text again at exit, and complain.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())
            raise InputError(f"{self._name}: cannot be written ({error.strerror})") from error


@contextmanager
def plain_streams() -> Iterator[None]:
    """Whatever is printed meanwhile, by whichever means, goes through a `PlainStream`."""
    out: Any = sys.stdout and PlainStream(sys.stdout, "standard output")
    err: Any = sys.stderr and PlainStream(sys.stderr, "standard error")
    with redirect_stdout(out), redirect_stderr(err):
        yield
