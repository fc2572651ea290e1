"""What the vendor backends share: they run in a child process, and stream their spikes back.

A child starts clean whatever the caller has imported, keeps the vendor's output off the terminal,
and can be killed when it hangs. NumPy and Python 3.8 only: it travels to chip hosts.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Callable, Iterator

import numpy as np

from ..errors import BackendError, InputError, MissingExtraError, require
from ..graph import CHIPS, Graph, Spikes, check_fit
from .hardware import ChipReading, Hardware
from .interface import Backend, Progress, Run
from .job import FAILURE_MARK, Job, raster_type

SIMULATOR_TIMEOUT = 300.0

_SECONDS_TO_END = 20
_LOG_TAIL = 20_000
_START_CHILD = (
    "import sys; sys.path[:] = sys.argv[4:]; "
    f"from {__package__}.supervisor import supervise; supervise(*sys.argv[1:4])"
)

_Keep = Callable[[int, int, np.ndarray], None]
"""Given a layer, a row, and that layer's raster from that row on. Rows come in order."""


class VendorBackend(Backend):
    """Runs on the vendor's simulator or, with ``hardware``, on the chip and nowhere else.

    ``timeout`` is the longest wait for a sign of life, in seconds. A chip has none by default,
    since SLURM may queue the job. The vendor's output goes to the file ``log``, if one is named.
    """

    package: str
    runner: str
    """The module whose ``run(job, answers)`` the child calls."""
    sdk: tuple[str, str]
    """The module that reaches the chip, and what Intel calls it."""

    def __init__(
        self,
        hardware: Hardware | bool | None = None,
        timeout: float | None = None,
        log: str | Path | None = None,
    ) -> None:
        require(self.package, extra=self.name)
        if os.name != "posix":
            raise BackendError(f"the {self.name} backend needs Linux or macOS; on Windows, use WSL")
        self.hardware = Hardware() if hardware is True else hardware or None
        self.timeout = timeout if timeout or self.hardware else SIMULATOR_TIMEOUT
        self.log = log
        if self.hardware:
            self._require_chip(self.hardware)

    @property
    def label(self) -> str:
        """What really runs: the name, with ``-hardware`` for the chip."""
        return f"{self.name}-hardware" if self.hardware else self.name

    def _require_chip(self, hardware: Hardware) -> None:
        module, product = self.sdk
        if find_spec(module) is None:
            raise MissingExtraError(
                f"running on a {CHIPS[self.targets[0]].name} chip needs Intel's {product} (the "
                f"module {module}), which is not installed; members of the Intel Neuromorphic "
                "Research Community find it on Intel's hosts"
            )
        if "SLURM" in hardware.environment(self.targets[0]) and not shutil.which("srun"):
            raise BackendError("SLURM's srun is not on the PATH; without SLURM, name a direct host")

    def _run(self, graph: Graph, spikes: Spikes, layers: list[int], progress: Progress) -> Run:
        rasters = {
            index: np.zeros((spikes.steps, layer.size), raster_type(layer))
            for index, layer in enumerate(graph.layers)
            if index in layers
        }

        def keep(layer: int, row: int, raster: np.ndarray) -> None:
            rasters[layer][row : row + len(raster)] = raster

        return self._stream(graph, spikes, layers, keep, [rasters[i] for i in layers], progress)

    def _count(
        self, graph: Graph, spikes: Spikes, spans: np.ndarray, layers: list[int], progress: Progress
    ) -> Run:
        counts = {i: np.zeros((len(spans), graph.layers[i].size), np.int32) for i in layers}

        def keep(layer: int, row: int, raster: np.ndarray) -> None:
            before = np.zeros((len(raster) + 1, raster.shape[1]), np.int32)
            np.cumsum(raster != 0, axis=0, out=before[1:])
            starts, stops = np.clip(np.asarray(spans) - row, 0, len(raster)).T
            touched = stops > starts
            counts[layer][touched] += before[stops[touched]] - before[starts[touched]]

        return self._stream(graph, spikes, layers, keep, [counts[i] for i in layers], progress)

    def _stream(
        self,
        graph: Graph,
        spikes: Spikes,
        layers: list[int],
        keep: _Keep,
        outputs: list[np.ndarray],
        progress: Progress,
    ) -> Run:
        """Run the graph, while ``keep`` fills ``outputs``."""
        if self.hardware:
            check_fit(graph).require()
        job = Job(graph, spikes, sorted(set(layers)), self.hardware)
        seconds, chip = 0.0, None
        with self._child(job) as read:
            while "done" not in (answer := json.loads(read(None))):
                if "reading" in answer:
                    reading = ChipReading(**answer["reading"])
                    chip = reading if chip is None else chip + reading
                    continue
                (start, stop), step, steps = answer["episode"], answer["step"], answer["steps"]
                for index in job.layers:
                    layer = graph.layers[index]
                    dtype = raster_type(layer)
                    raster = np.frombuffer(read(steps * layer.size * dtype.itemsize), dtype)
                    row = start + step - (index + 1)
                    wanted = slice(max(start - row, 0), max(stop - row, 0))
                    keep(index, max(row, start), raster.reshape(steps, layer.size)[wanted])
                seconds += answer["seconds"]
                progress(max(start, start + step + steps - graph.delay), spikes.steps)
        return Run(self.label, outputs, spikes.steps, chip.seconds if chip else seconds, chip)

    @contextmanager
    def _child(self, job: Job) -> Iterator[Callable[[int | None], bytes]]:
        """Start the child. Yield a function that reads so many bytes from it, or else a line."""
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="neurohdc-"))
            log = stack.enter_context(self._open_log())
            ours, theirs = map(stack.enter_context, socket.socketpair())
            stream = stack.enter_context(ours.makefile("rb"))
            job.save(Path(folder))
            paths = [str(Path(entry).absolute()) for entry in sys.path]
            child = subprocess.Popen(
                [sys.executable, "-c", _START_CHILD, self.runner, folder, str(os.getpid()), *paths],
                stdin=theirs,
                stdout=log,
                stderr=log,
                env=self.hardware.environment(job.graph.target) if self.hardware else None,
                start_new_session=True,
            )
            stack.callback(_end_child, child, ours)
            theirs.close()
            ours.settimeout(self.timeout)

            def read(size: int | None) -> bytes:
                try:
                    data = stream.readline() if size is None else stream.read(size)
                except socket.timeout:
                    raise self._failure(log, f"no sign of life for {self.timeout:g} s") from None
                if data.endswith(b"\n") if size is None else len(data) == size:
                    return data
                raise self._failure(log, "its process ended early")

            yield read

    def _open_log(self) -> IO[bytes]:
        try:
            return tempfile.TemporaryFile() if self.log is None else Path(self.log).open("w+b")
        except OSError as error:
            raise InputError(f"{self.log}: cannot be written ({error.strerror})") from error

    def _failure(self, log: IO[bytes], otherwise: str) -> BackendError:
        log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL, 0))
        output = log.read().decode(errors="replace")
        _, mark, rest = output.rpartition(FAILURE_MARK)
        error = BackendError(f"{self.label} failed: {rest.splitlines()[0] if mark else otherwise}")
        error.output = output  # type: ignore[attr-defined]
        return error


def _end_child(child: subprocess.Popen, connection: socket.socket) -> None:
    """Hang up, which tells the supervisor to clean up, and wait until its processes are gone."""
    with suppress(OSError):
        connection.settimeout(_SECONDS_TO_END)
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(2**20):
            pass
    child.kill()
    child.wait()
