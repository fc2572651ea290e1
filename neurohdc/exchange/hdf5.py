"""The one way in which an HDF5 file, such as a NIR or a NetX file, is read.

A damaged file can make the HDF5 library loop for ever or take gigabytes. So `hdf5_child` reads it
in a process of its own, and hands back plain data.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import InputError, require

Tree = dict[str, Any]
"""Groups as dicts. Their entries are arrays, NumPy scalars, `str`, or arrays of `str`."""

MAX_DEPTH = 32
SIGNATURE = b"\x89HDF\r\n\x1a\n"

_MOST_SECONDS = 300  # for systems on which the child cannot limit itself


def read_hdf5(path: str | Path) -> Tree:
    """All of a file as plain data. Attributes are not read."""
    require("h5py", "export")
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    with file, tempfile.TemporaryFile() as answer:
        if not _child_ends_well(file, answer):
            raise InputError(f"{path}: is damaged (the HDF5 library broke down on it)")
        answer.seek(0)
        outline = json.loads(answer.readline())
        if isinstance(outline, str):
            raise InputError(f"{path}: {outline}")
        return _filled(outline, answer)


def _child_ends_well(file: IO[bytes], answer: IO[bytes]) -> bool:
    settings = {
        "PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path))),
        "HDF5_PLUGIN_PRELOAD": "::",  # HDF5's own way to say: load no plugin
        "OPENBLAS_NUM_THREADS": "1",
    }
    try:
        child = subprocess.run(
            [sys.executable, Path(__file__).with_name("hdf5_child.py"), str(MAX_DEPTH)],
            stdin=file,
            stdout=answer,
            stderr=subprocess.PIPE,
            env=os.environ | settings,
            timeout=_MOST_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    if child.returncode == 1:  # Python's own failure, such as a full disk, is not the file's
        reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"HDF5 files cannot be read here ({reason})")
    return child.returncode == 0


def _filled(outline: Any, arrays: IO[bytes]) -> Any:
    if isinstance(outline, dict):
        return {name: _filled(part, arrays) for name, part in outline.items()}
    return np.lib.format.read_array(arrays, allow_pickle=False)[()] if outline is None else outline
