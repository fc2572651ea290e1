"""Write a folder that runs a graph on a chip's host, where neurohdc is not installed."""

from __future__ import annotations

import logging
import shlex
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ...errors import GraphError, InputError
from ...graph import CHIPS, Fit, Graph, Spikes, check_fit
from ...graph.spikes import as_spikes
from ...graph.terms import terms_of
from ...storage import MAX_STORED_BYTES
from .. import get_backend
from ..hardware import Hardware
from ..interface import Progress, no_progress
from ..lava.chip import check_for_chip
from ..loads import find_packing
from ..verify import packed
from .folder import EXPECTED_FILE, Deployment

RUNTIME = "neurohdc_runtime"
"""The name under which a folder holds this package's graph and vendor backends."""

PYTHON = {"loihi1": "3.8", "loihi2": "3.10"}
_REQUIREMENTS = {
    "loihi1": (
        "nengo-loihi==1.1.0",
        "nengo==3.2.0",
        "jinja2==3.1.6",
        "markupsafe==2.1.5",
        "numpy==1.24.4",
        "packaging==24.2",
        "scipy==1.10.1",
    ),
    "loihi2": (
        "lava-nc==0.10.0",
        "asteval==0.9.33",
        "joblib==1.4.2",
        "networkx==2.8.7",
        "numpy==1.26.4",
        "scikit-learn==1.6.1",
        "scipy==1.15.3",
        "threadpoolctl==3.6.0",
    ),
}
_RUNTIME_FILES = (
    "errors.py", "storage.py", "graph/**/*.py", "backends/[!_]*.py", "backends/deploy/[!_]*.py",
    "child/*.py", "backends/lava/*.py", "backends/nengo_loihi/*.py", "backends/vendor/*.py",
)  # fmt: skip
_LOG = logging.getLogger(__name__)
_ROWS_AT_ONCE = 2**15
_LICENCE_FILE = "MODEL-LICENCE.txt"

_RUN_PY = f'''#!/usr/bin/env python3
"""Run the graph in this folder on a Loihi chip, or with --simulate on its simulator."""

import os
import sys
import traceback

# Python exits with 1 on any exception, and here 1 means that spikes differ.
if __name__ == "__main__":
    if sys.version_info < (3, 8):
        sys.stderr.write("Error: this needs Python 3.8 or later; see README.txt\\n")
        sys.exit(2)
    try:
        from {RUNTIME}.backends.deploy.run import main

        sys.exit(main(os.path.dirname(os.path.realpath(__file__))))
    except ImportError as error:
        remedy = "run: python -m pip install -r requirements.txt"
        sys.stderr.write("Error: " + str(error) + "; " + remedy + "\\n")
    except Exception:
        traceback.print_exc()
    sys.exit(2)
'''

_JOB_SH = """#!/bin/sh
# Start this on the login host, and not through sbatch: Intel's driver submits the job itself.
# PYTHON names the Python that has Intel's SDK. More arguments go to run.py.
set -eu
cd -- "$(dirname -- "$0")"
exec "${{PYTHON:-python3}}" run.py {options}"$@"
"""

_README = """A spiking network for one {chip} chip, written by neurohdc {version}.

In an environment with Python {python}:

    python -m pip install -r requirements.txt
    python run.py --simulate    # the vendor's simulator must give the expected spikes
    ./job.sh                    # the chip; this needs Intel's SDK in the same environment

job.sh compares the chip's spikes with expected.npz, and writes time and energy to
measurement.json. `python run.py --help` lists the options.
"""


@dataclass(frozen=True, eq=False)
class Deployed(Fit):
    """The fit of a deployed graph, and how often its input ``loads`` the chip.

    If each of several episodes takes a load of its own, ``why_not_packed`` says why.
    """

    loads: int
    why_not_packed: str

    def to_json(self) -> dict[str, Any]:
        loads = {"chip_loads": self.loads, "why_not_packed": self.why_not_packed or None}
        return {**super().to_json(), **loads}


def deploy(
    graph: Graph,
    spikes: Any,
    folder: str | Path,
    data_seconds: float,
    model: str = "",
    hardware: Hardware | None = None,
    progress: Progress = no_progress,
    licence: str | None = None,
) -> Deployed:
    """Write ``folder``, which runs ``graph`` on ``spikes`` and checks the result.

    ``spikes`` are any input that `simulate` takes; episodes share loads of the chip if they can.
    ``data_seconds`` is the length of the recording that ``spikes`` cover, and ``model`` a name for
    reports. ``licence`` holds the terms of use, by default those of the model that ``graph`` is
    from. A graph that does not fit is refused before anything is written. The folder must be new,
    empty or an earlier deployment, whose results stay.
    """
    fit, folder, hardware = check_fit(graph), Path(folder), hardware or Hardware()
    fit.require()
    spikes = as_spikes(spikes, graph)
    if spikes.steps == 0:
        raise InputError("there is no input to deploy")
    try:
        check_for_chip(graph, spikes)
    except GraphError as error:
        _LOG.warning("%s. The folder will run only with --simulate.", error)
    try:
        if any(folder.glob("[!.]*")) and not (folder / RUNTIME).is_dir():
            raise InputError(f"{folder}: is neither empty nor an earlier deployment")
        expected = _expected(graph, spikes, progress)
        packing = find_packing(graph, spikes, graph.probes())
        deployment = Deployment(graph, spikes, expected, model, data_seconds, hardware, packing)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
            deployment.save(Path(staging))
            _write_scripts(Path(staging), graph.target, hardware, terms_of(graph, licence))
            _copy_runtime(Path(staging, RUNTIME))
            # Without this file, a folder that is only half replaced refuses to run.
            (folder / EXPECTED_FILE).unlink(missing_ok=True)
            (folder / _LICENCE_FILE).unlink(missing_ok=True)
            shutil.rmtree(folder / RUNTIME, ignore_errors=True)
            order = {RUNTIME: 0, EXPECTED_FILE: 2}
            for path in sorted(Path(staging).iterdir(), key=lambda path: order.get(path.name, 1)):
                path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error})") from error
    return Deployed(**vars(fit), loads=len(packing.loads(spikes)), why_not_packed=packing.why_not)


def _expected(graph: Graph, spikes: Spikes, progress: Progress) -> list[np.ndarray]:
    """The packed rasters of the fast backend, made a few episodes at a time."""
    rows = [packed(np.zeros((1, layer.size), layer.dtype(layer.output))) for layer in graph.layers]
    sizes = spikes.steps * sum(row.nbytes for row in rows), spikes.sources.nbytes
    if max(sizes) > MAX_STORED_BYTES // 2:
        raise InputError(f"{spikes.steps:,} steps are too many for one folder; deploy fewer")
    expected = [np.empty((spikes.steps, row.shape[1]), row.dtype) for row in rows]
    backend, start = get_backend("fast"), 0
    for stop in spikes.episodes[1:].tolist():
        if stop > start and (stop - start >= _ROWS_AT_ONCE or stop == spikes.steps):
            for into, raster in zip(expected, backend.run(graph, spikes.cut(start, stop)).outputs):
                into[start:stop] = packed(raster)
            progress(stop, spikes.steps)
            start = stop
    return expected


def _write_scripts(folder: Path, target: str, hardware: Hardware, licence: str) -> None:
    options = "".join(
        f"--{name.replace('_', '-')}={shlex.quote(value)} "
        for name, value in asdict(hardware).items()
        if isinstance(value, str)
    )
    python, chip = PYTHON[target], CHIPS[target].name
    files = {
        "run.py": _RUN_PY,
        "job.sh": _JOB_SH.format(options=options),
        "README.txt": _README.format(chip=chip, version=__version__, python=python),
        "requirements.txt": "\n".join([f"# For Python {python}.", *_REQUIREMENTS[target], ""]),
    }
    if licence:
        files[_LICENCE_FILE] = f"{licence}\n"
        files["README.txt"] += f"\n{licence}\n"
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    for name in ("run.py", "job.sh"):
        (folder / name).chmod(0o755)


def _copy_runtime(destination: Path) -> None:
    """The very modules that the vendor backends run here."""
    package = Path(__file__).parents[2]
    for source in (path for pattern in _RUNTIME_FILES for path in package.glob(pattern)):
        copy = destination / source.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    for folder in (destination, destination / "backends", destination / "backends" / "deploy"):
        (folder / "__init__.py").write_bytes(b"")
