"""Kernels where numba has nowhere to write.

Root ignores file modes, so a plain file stands wherever numba would make a folder.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import neurohdc

KERNELS = """
from neurohdc.jit import njit, vectorize

@njit(cache=True)
def double(x):
    return 2 * x

@vectorize(cache=True)
def halve(x):
    return x / 2

print(double(21), halve(3.0), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run_read_only(tmp_path):
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "tmp").mkdir()
    places = {"HOME": "home", "XDG_CACHE_HOME": "home", "TMPDIR": "tmp"}
    environment = os.environ | {name: str(tmp_path / place) for name, place in places.items()}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, tmp_path / "kernels.py"]
    return lambda: subprocess.check_output(command, env=environment, text=True).split()


def test_they_are_cached_in_a_private_folder(run_read_only, tmp_path):
    assert run_read_only() == ["42", "1.5", "0"]
    assert run_read_only() == ["42", "1.5", "1"]
    (folder,) = (tmp_path / "tmp").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("flaw", ["open to all", "a link"])
def test_a_folder_that_others_could_fill_is_not_used(run_read_only, tmp_path, flaw):
    folder = tmp_path / "tmp" / f"neurohdc-kernels-{os.getuid()}"
    if flaw == "a link":
        (tmp_path / "elsewhere").mkdir(0o700)
        folder.symlink_to(tmp_path / "elsewhere")
    else:
        folder.mkdir()
        folder.chmod(0o777)
    assert run_read_only() == ["42", "1.5", "0"]
    assert not list(folder.iterdir())


def test_no_cached_kernel_goes_round_the_fallback():
    sources = {path.name: path.read_text() for path in Path(neurohdc.__file__).parent.rglob("*.py")}
    cached = {name: text for name, text in sources.items() if "cache=True" in text}
    assert len(cached) > 10
    assert [name for name, text in cached.items() if ".jit import" not in text] == []
