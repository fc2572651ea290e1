"""However a run ends, it leaves no process, shared memory or file behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from support.chips import needs, vendor_backend
from support.graphs import random_graph, random_spikes

from neurohdc.errors import BackendError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


class Traces:
    """Finds what the processes that this test started hold, by a mark in their environment."""

    def __init__(self, monkeypatch, folder):
        self.mark, self.folder, self.memory = uuid.uuid4().hex, Path(folder), set()
        monkeypatch.setenv("NEUROHDC_TEST_MARK", self.mark)
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)

    def processes(self):
        """Their ids, in the order in which they started."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if self.mark.encode() in (process / "environ").read_bytes():
                    words = (process / "maps").read_text().split()
                    self.memory.update(word for word in words if word.startswith("/dev/shm/psm"))
                    started = int((process / "stat").read_text().rpartition(")")[2].split()[19])
                    found.append((started, int(process.name)))
        return [process for _, process in sorted(found)]

    def assert_none_left(self, wait=0):
        assert self.memory, "Lava was not seen running"
        deadline = time.monotonic() + wait
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert self.processes() == []
        assert [name for name in self.memory if Path(name).exists()] == []
        assert list(self.folder.iterdir()) == []


@pytest.fixture
def traces(monkeypatch, tmp_path):
    """Asks for ``tmp_path`` first, or pytest would make its own folder inside the watched one."""
    needs("lava")
    with tempfile.TemporaryDirectory() as folder:  # tmp_path is too long for Lava's socket
        yield Traces(monkeypatch, folder)


def long_run(backend, progress):
    backend.run(random_graph(0, "loihi2"), random_spikes(0, (2, 100_000)), progress=progress)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_parent(traces, number):
    script = (
        f"import sys, signal; sys.path[:] = {sys.path!r}\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from support.graphs import *; from neurohdc.backends import get_backend\n"
        "get_backend('lava').run(random_graph(0, 'loihi2'), random_spikes(0, (2, 100_000)),"
        " progress=lambda *_: print(flush=True))"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", script], **options) as parent:
        parent.stdout.readline()
        assert len(traces.processes()) > 8
        os.killpg(parent.pid, number)
        assert parent.wait(timeout=60) == -number
    traces.assert_none_left(wait=30)


@pytest.mark.parametrize(
    ("victim", "number", "message"),
    [
        (-2, signal.SIGKILL, "lava failed: one of its processes died"),
        (-2, signal.SIGSTOP, "lava failed: no sign of life for 0.2 s"),
        (0, signal.SIGKILL, "lava failed: its process ended early"),
    ],
    ids=["an actor dies", "an actor hangs", "the supervisor dies"],
)
def test_a_failure_below_the_parent(traces, victim, number, message):
    def strike(done, total):
        if done == 2:
            os.kill(traces.processes()[victim], number)
            if number == signal.SIGSTOP:
                backend.timeout = 0.2  # only now, since start-up takes longer

    backend = vendor_backend("lava")
    with pytest.raises(BackendError, match=message):
        long_run(backend, strike)
    traces.assert_none_left(wait=5)


def test_an_exception_in_a_process_model(traces, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from lava.proc.lif.models import AbstractPyLifModelFixed as Model\n"
        "step = Model.run_spk\n"
        "Model.run_spk = lambda self: step(self) if self.time_step < 1100 else 1 / 0\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(BackendError, match="lava failed: ZeroDivisionError: division by zero"):
        long_run(vendor_backend("lava"), lambda done, total: traces.processes())
    traces.assert_none_left(wait=5)
