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
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Callable, Iterator, Sequence

import numpy as np

from ..errors import BackendError, InputError, MissingExtraError, require
from ..graph import CHIPS, Graph, Spikes, check_fit
from .hardware import ChipReading, Hardware
from .interface import Backend, Progress, Run, no_progress
from .job import FAILURE_MARK, Job, raster_type

SIMULATOR_TIMEOUT = 300.0

_SECONDS_TO_END = 20
_LOG_TAIL = 20_000
_PACKAGE = __name__.rpartition(".")[0]  # a deployed folder has it under another name
_START_CHILD = (
    "import sys; sys.path[:] = sys.argv[4:]; "
    f"from {_PACKAGE}.supervisor import supervise; supervise(*sys.argv[1:4])"
)


class VendorBackend(Backend):
    """Runs on the vendor's simulator or, with ``hardware``, on the chip and nowhere else.

    ``timeout`` is the longest wait for a sign of life, in seconds. A chip has none by default,
    since SLURM may queue the job. The vendor's output goes to the file ``log``, if one is named;
    a `BackendError` has its end as ``output``.
    """

    package: str
    runner: str
    """The module beside this one whose ``run(job, answers)`` the child calls."""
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
        self.readings: list[ChipReading] = []
        """What the probes read in each load of the chip so far."""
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

        run = self.stream(graph, spikes, keep, layers, progress)
        return replace(run, outputs=[rasters[layer] for layer in layers])

    def _count(
        self, graph: Graph, spikes: Spikes, spans: np.ndarray, layers: list[int], progress: Progress
    ) -> Run:
        counts = {i: np.zeros((len(spans), graph.layers[i].size), np.int32) for i in layers}

        def keep(layer: int, row: int, raster: np.ndarray) -> None:
            before = np.zeros((len(raster) + 1, raster.shape[1]), np.int32)
            np.cumsum(raster != 0, axis=0, out=before[1:])
            starts, stops = np.clip(np.asarray(spans, np.int64) - row, 0, len(raster)).T
            touched = stops > starts
            counts[layer][touched] += before[stops[touched]] - before[starts[touched]]

        run = self.stream(graph, spikes, keep, layers, progress)
        return replace(run, outputs=[counts[layer] for layer in layers])

    def stream(
        self,
        graph: Graph,
        spikes: Spikes,
        keep: Callable[[int, int, np.ndarray], None],
        layers: Sequence[int] | None = None,
        progress: Progress = no_progress,
    ) -> Run:
        """Like `run`, but hand the rasters over in pieces, and return no outputs.

        ``keep`` is given a layer's index, a row, and some rows of its raster from there on.
        """
        layers = self._checked(graph, spikes, layers)
        if self.hardware:
            check_fit(graph).require()
        job = Job(graph, spikes, sorted(set(layers)), self.hardware)
        seconds, chip = 0.0, None
        with self._child(job) as read:
            while "done" not in (answer := json.loads(read(None))):
                if "reading" in answer:
                    reading = ChipReading(**answer["reading"])
                    self.readings.append(reading)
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
        return Run(self.label, [], spikes.steps, chip.seconds if chip else seconds, chip)

    @contextmanager
    def _child(self, job: Job) -> Iterator[Callable[[int | None], bytes]]:
        """Start the child. Yield a function that reads so many bytes from it, or else a line."""
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="neurohdc-"))
            log = stack.enter_context(self._open_log())
            ours, theirs = map(stack.enter_context, socket.socketpair())
            stream = stack.enter_context(ours.makefile("rb"))
            job.save(Path(folder))
            arguments = [f"{_PACKAGE}.{self.runner}", folder, str(os.getpid()), *map(str, sys.path)]
            child = subprocess.Popen(
                [sys.executable, "-c", _START_CHILD, *arguments],
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                env=self.hardware.environment(job.graph.target) if self.hardware else None,
                start_new_session=True,
            )
            stack.callback(_end_child, child, ours)
            theirs.close()

            def read(size: int | None) -> bytes:
                ours.settimeout(self.timeout)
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
        if output.strip():
            otherwise += f"; its last output was: {output.strip().splitlines()[-1][:200]}"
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
