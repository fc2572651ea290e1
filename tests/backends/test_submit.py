"""hardware/submit.sh, with a login host that is a folder on this machine."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.chips import use_stand_ins
from support.graphs import random_graph, random_spikes
from support.hosts import use_a_local_login_host

from neurohdc.backends.deploy import deploy

SUBMIT = Path(__file__).parents[2] / "hardware" / "submit.sh"
RESULT = "echo {} > measurement-2.json"


@pytest.fixture
def submit(monkeypatch, tmp_path):
    """Gives the command that submits a folder to a host whose Python is the given script."""
    use_a_local_login_host(monkeypatch, tmp_path)
    deploy(random_graph(0, "loihi1"), random_spikes(0), tmp_path / "job", 1)
    (tmp_path / "job" / "measurement.json").write_text("an earlier result")

    def command(script):
        python = tmp_path / "python"
        python.write_text(f"#!/bin/sh\n{script}\n")
        python.chmod(0o755)
        return [SUBMIT, "stand-in", python, tmp_path / "job"]

    return command


@pytest.mark.parametrize(
    ("python", "ssh_fails_on", "status", "message"),
    [
        (RESULT, "", 0, ""),
        (f"{RESULT}; exit 1", "", 1, ""),
        (RESULT, "tar -cf", 2, "could not fetch"),
        (RESULT, "mkdir", 2, "could not copy"),
        (RESULT, "job.sh", 2, "the job failed"),
        ("exit 1", "", 2, "wrote no result"),
        (f'exec "{sys.executable}" -E -S "$@"', "", 2, "No module named 'numpy'; run: python -m"),
    ],
    ids=["same", "differ", "no fetch", "no copy", "line lost", "broken Python", "no NumPy"],
)
def test_1_means_only_that_spikes_differ(
    python, ssh_fails_on, status, message, submit, monkeypatch, tmp_path
):
    monkeypatch.setenv("STAND_IN_SSH_FAILS_ON", ssh_fails_on)
    command = submit(python)
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == status
    assert message in result.stderr
    assert (tmp_path / "job" / "measurement-2.json").exists() == (status < 2)
    assert (tmp_path / "job" / "measurement.json").read_text() == "an earlier result"


def test_ctrl_c_ends_the_remote_job(submit, monkeypatch, tmp_path):
    events = use_stand_ins(monkeypatch, tmp_path, "busy")

    def wait_for(event):
        deadline = time.monotonic() + 50
        while {"event": event} not in events():
            assert time.monotonic() < deadline, f"the job was never {event}"
            time.sleep(0.05)

    with subprocess.Popen(
        submit(f'exec "{sys.executable}" "$@"'),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as client:
        wait_for("queued")
        os.killpg(client.pid, signal.SIGINT)
        assert client.wait(timeout=30) == 130
    wait_for("cancelled")
