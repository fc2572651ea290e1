"""The script that a `Child` runs, on the standard library alone. Nothing outlives it.

It forks a worker that leads a process group, and kills that group when the worker ends, when the
parent hangs up, and when the parent dies. Standard input is a socket to the parent.
"""

from __future__ import annotations

import json
import os
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import NoReturn

FAILURE_MARK = "neurohdc failure: "
"""Starts the line of the log that says why the child gave up."""

_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGINT", "SIGHUP")]
_POLL_SECONDS = 0.05
_SECONDS_TO_RELEASE_A_BOARD = 3


def give_up(reason: str) -> NoReturn:
    """End this process at once: after a failure, Lava's own clean-up waits for ever."""
    sys.stdout.flush()
    print(f"\n{FAILURE_MARK}{' '.join(reason.split())}", file=sys.stderr, flush=True)
    os._exit(1)


def _supervise(
    module: str, function: str, folder: str, parent: int, on_chip: bool, path: list[str] | None
) -> NoReturn:
    from multiprocessing import resource_tracker

    sys.path[:] = path or sys.path
    signalled: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda number, frame: signalled.append(number))
    try:
        # Started outside the worker's group, it survives to free the group's shared memory.
        resource_tracker.ensure_running()
        lifeline, held = os.pipe()
        worker = os.fork()
        if worker == 0:
            os.close(held)
            _work(module, function, folder, lifeline)
        with suppress(OSError):
            os.setpgid(worker, worker)
        ended, status = 0, 0
        while not (ended or signalled) and os.getppid() == parent:
            if select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
                break
            ended, status = os.waitpid(worker, os.WNOHANG)
        with suppress(OSError):
            if on_chip and (status or not ended):
                os.killpg(worker, signal.SIGTERM)
                time.sleep(_SECONDS_TO_RELEASE_A_BOARD)
            os.killpg(worker, signal.SIGKILL)
        if not ended:
            os.waitpid(worker, 0)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if os.WIFSIGNALED(status):
        give_up(f"its process was ended by {signal.Signals(os.WTERMSIG(status)).name}")
    os._exit(0)


def _work(module: str, function: str, folder: str, lifeline: int) -> NoReturn:
    def end_with_the_supervisor() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    try:
        os.setpgid(0, 0)
        threading.Thread(target=end_with_the_supervisor, daemon=True).start()
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stream = os.fdopen(os.dup(0), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # srun and ssh would read the socket
        tempfile.tempdir = folder
        _import_package(module.partition(".")[0])
        getattr(import_module(module), function)(Path(folder), stream)
    except BaseException as error:
        traceback.print_exc()
        ours = any(kind.__name__ == "NeurohdcError" for kind in type(error).__mro__)
        give_up(str(error) if ours else f"{type(error).__name__}: {error}")
    os._exit(0)


def _import_package(name: str) -> None:
    """By its place: putting its parent on the path would expose the packages that lie beside it."""
    spec = spec_from_file_location(name, Path(__file__).parents[1] / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


if __name__ == "__main__":
    _supervise(**json.loads(sys.argv[1]))
