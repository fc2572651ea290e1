"""The calls are tested with this Python standing in for the environment's."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import neurohdc
from neurohdc.errors import BackendError, MissingExtraError
from neurohdc.lava_dl import FOLDER_VARIABLE
from neurohdc.lava_dl.calls import call

FUNCTIONS = """
import os, pathlib, subprocess, sys, time

def double(x, nested):
    print("chatter")
    return {"x": 2 * x, "nested": nested, "home": sys.modules["neurohdc"].__file__}

def fail():
    raise ValueError("two\\nlines")

def crash():
    os._exit(3)

def lack():
    import a_package_that_is_not_there

def linger(record):
    helper = subprocess.Popen(["sleep", "600"])
    pathlib.Path(record).write_text(f"{os.getpid()} {helper.pid}")
    time.sleep(600)
"""


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.fixture
def functions(tmp_path, monkeypatch):
    program(tmp_path / "an env" / "bin" / "python", f'exec {shlex.quote(sys.executable)} "$@"')
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "an env"))
    path = tmp_path / "functions.py"
    path.write_text(FUNCTIONS)
    return path


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_arrays_travel_both_ways_in_silence(functions, capfd):
    answer = call(functions, "double", x=np.arange(3, dtype=np.int8), nested={"a": [1, None]})
    assert (answer["x"].dtype, answer["x"].tolist()) == (np.int8, [0, 2, 4])
    assert (answer["nested"], answer["home"]) == ({"a": [1, None]}, neurohdc.__file__)
    assert capfd.readouterr() == ("", "")


def test_failures_become_one_message(functions):
    with pytest.raises(BackendError, match=r"lava-dl failed: ValueError: two lines$") as caught:
        call(functions, "fail")
    assert "Traceback" in caught.value.output
    with pytest.raises(BackendError, match="ended early"):
        call(functions, "crash")
    with pytest.raises(MissingExtraError, match=r"a_package_that_is_not_there .*neurohdc.lava_dl"):
        call(functions, "lack")
    with pytest.raises(BackendError, match=r"no sign of life for 0\.2 s"):
        call(functions, "linger", timeout=0.2, record=str(functions.with_name("pids")))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_its_caller(functions, how):
    record = functions.with_name("pids")
    script = (
        "import pathlib, signal, sys; from neurohdc.lava_dl.calls import call; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "call(pathlib.Path(sys.argv[1]), 'linger', record=sys.argv[2])"
    )
    environment = os.environ | {"TMPDIR": str(functions.parent)}
    with subprocess.Popen(
        [sys.executable, "-c", script, functions, record], env=environment
    ) as caller:
        started = eventually(lambda: record.exists() and record.read_text())
        caller.send_signal(how)
    assert started
    assert eventually(lambda: all(map(ended, started.split())))
    assert not list(functions.parent.glob("neurohdc-*"))


def build(folder, path):
    """With ``-S`` no package can be imported, as in a checkout that is not installed yet."""
    return subprocess.run(
        [sys.executable, "-S", "-m", "neurohdc.lava_dl"],
        cwd=Path(neurohdc.__file__).parents[1],
        env=os.environ | {FOLDER_VARIABLE: str(folder), "PATH": str(path)},
        capture_output=True,
        text=True,
    )


def test_building_prefers_uv_and_reports_its_failure(tmp_path):
    program(tmp_path / "bin" / "uv", 'echo "$@"; [ "$1" = venv ]')
    result = build(tmp_path / "env", tmp_path / "bin")
    create, install = result.stdout.splitlines()
    assert create.endswith(str(tmp_path / "env"))
    assert "lava-dl==0.6.0" in Path(install.partition(" -r ")[2]).read_text()
    assert result.returncode == 1
    assert "was not built" in result.stderr


def test_without_uv_an_environment_is_updated_with_its_pip(tmp_path):
    program(tmp_path / "bin" / "python", 'echo "$@"')
    (tmp_path / "pyvenv.cfg").touch()
    result = build(tmp_path, tmp_path / "nothing")
    assert result.returncode == 0
    assert result.stdout.startswith("-m pip install")


def test_building_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert "holds other files" in build(tmp_path, tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
