"""Fresh environments like those on a chip's host, which hold only a folder's requirements."""

import os
import shutil
import subprocess

import pytest

from neurohdc.backends.deploy import PYTHON
from neurohdc.backends.measurement import read_measurement

_INTERPRETERS = {"loihi1": "NEUROHDC_PYTHON38", "loihi2": "NEUROHDC_PYTHON310"}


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
