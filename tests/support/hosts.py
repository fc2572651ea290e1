"""Fresh environments like those on a chip's host, which hold only a folder's requirements."""

import os
import shutil
import subprocess
import sys

import pytest

from neurohdc.backends.deploy import PYTHON
from neurohdc.backends.measurement import read_measurement

_INTERPRETERS = {"loihi1": "NEUROHDC_PYTHON38", "loihi2": "NEUROHDC_PYTHON310"}


# As under sshd, the command has its own session: no signal to the client reaches it, and all that
# it learns of a client's end is that its input closes.
_SSH = """#!{python}
import os, subprocess, sys, threading

command, fails_on = sys.argv[-1], os.environ.get("STAND_IN_SSH_FAILS_ON")
if fails_on and fails_on in command:
    sys.exit(255)
options = dict(stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
remote = subprocess.Popen(["sh", "-c", command], cwd={home!r}, **options)

def forward():
    with remote.stdin:
        while data := os.read(0, 4096):
            remote.stdin.write(data)

threading.Thread(target=forward, daemon=True).start()
sys.exit(remote.wait())
"""


def use_a_local_login_host(monkeypatch, folder):
    """Put an ``ssh`` first on the PATH that connects nowhere, and runs commands in ``home``."""
    for name in "home", "bin":
        (folder / name).mkdir()
    ssh = folder / "bin" / "ssh"
    ssh.write_text(_SSH.format(python=sys.executable, home=str(folder / "home")))
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", str(ssh.parent), prepend=os.pathsep)


def simulate_on_a_fresh_host(folder, target, scratch):
    """Run ``run.py --simulate`` of a deployed folder, and return its `Measurement`."""
    interpreter = os.environ.get(_INTERPRETERS[target])
    if not interpreter or not shutil.which("uv"):
        pytest.skip(f"needs uv, and a Python {PYTHON[target]} in {_INTERPRETERS[target]}")
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command):
        options = {"capture_output": True, "text": True, "timeout": 600}
        result = subprocess.run(command, cwd=scratch, env=variables, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    python = scratch / "host" / "bin" / "python"
    call("uv", "venv", "--no-project", "--python", interpreter, "host")
    # Without dependencies, so that a missing pin shows.
    call("uv", "pip", "install", "--python", python, "--no-deps", "-r", folder / "requirements.txt")
    call("uv", "pip", "check", "--python", python)
    about = "import sys, importlib.util as u; print(*sys.version_info[:2], u.find_spec('neurohdc'))"
    assert call(python, "-c", about).stdout.split() == [*PYTHON[target].split("."), "None"]
    assert call(python, folder / "run.py", "--simulate").stderr == ""
    return read_measurement(folder / "simulation.json")
