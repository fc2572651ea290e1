"""The one way to run a vendor's code in a child process, which may hang or leave others behind.

Part of the framework. Python 3.8: it travels to chip hosts.
"""

from __future__ import annotations

import json
import logging
import os
import re
import select
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Callable, Iterator, Mapping

from ..errors import BackendError
from . import supervisor

_LOG = logging.getLogger(__name__)
_SECONDS_TO_END = 20
_SECONDS_TO_FIRST_NOTICE = 15.0
_MOST_SECONDS_BETWEEN_NOTICES = 300.0
_POLL_SECONDS = 0.2
_LOG_TAIL = 20_000
# Intel's driver goes on waiting after these. A task's exit is no such case: runs end with one.
_JOB_LOST = re.compile(r"srun: error(?!.*: tasks? \d).*|.*DUE TO TIME LIMIT.*")


class ChildError(BackendError):
    """``crashed`` says that the vendor's code failed, and was not merely silent or stopped."""

    def __init__(self, message: str, output: str = "", crashed: bool = False) -> None:
        super().__init__(message)
        self.output, self.crashed = output, crashed


class Child:
    """What it prints goes to the end of the file ``log``.

    ``timeout`` gives the longest wait for a sign of life. A child that is ``on_chip`` may be
    queued: its waits are shown, and it gets time to release the board before it is killed.
    """

    def __init__(
        self, label: str, log: IO[bytes], timeout: Callable[[], float | None], on_chip: bool = False
    ) -> None:
        self._label, self._log, self._timeout, self._on_chip = label, log, timeout, on_chip
        self._log_start = os.fstat(log.fileno()).st_size
        self._received = bytearray()

    @contextmanager
    def running(
        self,
        work: Callable[[Path, IO[bytes]], None],
        prepare: Callable[[Path], None],
        python: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Iterator[Path]:
        """Call ``work(folder, stream)`` in the child, on a new folder that ``prepare`` has filled.

        `line` and `read` give what it writes to the stream. Another ``python`` sees this package,
        but none of the others that are installed here.
        """
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="neurohdc-")))
            self._socket, theirs = map(stack.enter_context, socket.socketpair())
            prepare(folder)
            order = {
                "module": work.__module__,
                "function": work.__name__,
                "folder": str(folder),
                "parent": os.getpid(),
                "on_chip": self._on_chip,
                "path": None if python else list(map(str, sys.path)),
            }
            program = [str(python), "-I"] if python else [sys.executable]
            process = subprocess.Popen(
                [*program, supervisor.__file__, json.dumps(order)],
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
                env=environment,
                start_new_session=True,
            )
            stack.callback(self._end, process)
            theirs.close()
            yield folder

    def line(self) -> bytes:
        while (end := self._received.find(b"\n")) < 0:
            self._receive()
        return self.read(end + 1)

    def read(self, size: int) -> bytes:
        while len(self._received) < size:
            self._receive()
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _receive(self) -> None:
        since, notice = time.monotonic(), _SECONDS_TO_FIRST_NOTICE
        while not select.select([self._socket], [], [], _POLL_SECONDS)[0]:
            waited, timeout = time.monotonic() - since, self._timeout()
            if timeout and waited >= timeout:
                raise self._failure(f"no sign of life for {timeout:g} s{self._last_output()}")
            if self._on_chip and (lost := _JOB_LOST.search(self._output())):
                raise self._failure(lost[0].strip())
            if self._on_chip and waited >= notice:
                _LOG.warning("Waiting for the chip for %.0f s%s", waited, self._last_output())
                notice += min(notice, _MOST_SECONDS_BETWEEN_NOTICES)
        data = self._socket.recv(2**20)
        if not data:
            raise self._failure(f"its process ended early{self._last_output()}")
        self._received += data

    def _output(self) -> str:
        # Without seeking: the child shares the file's position.
        start = max(os.fstat(self._log.fileno()).st_size - _LOG_TAIL, self._log_start)
        return os.pread(self._log.fileno(), _LOG_TAIL, start).decode(errors="replace")

    def _last_output(self) -> str:
        lines = self._output().strip().splitlines()
        return f"; its last output was: {lines[-1][:200]}" if lines else ""

    def _failure(self, otherwise: str) -> ChildError:
        output = self._output()
        _, mark, rest = output.rpartition(supervisor.FAILURE_MARK)
        reason = rest.splitlines()[0] if mark else otherwise
        crashed = bool(mark) and not _JOB_LOST.search(output)
        return ChildError(f"{self._label} failed: {reason}", output, crashed)

    def _end(self, process: subprocess.Popen) -> None:
        """Hang up, which tells the supervisor to clean up, and wait until its processes end."""
        with suppress(OSError):
            self._socket.settimeout(_SECONDS_TO_END)
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(2**20):
                pass
        process.kill()
        process.wait()
