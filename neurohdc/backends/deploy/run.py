"""The command line of a deployed folder's ``run.py``. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from ...errors import MissingExtraError, NeurohdcError
from ...storage import save_state
from ..hardware import GENERATIONS
from ..lava import LavaBackend
from ..nengo_loihi import NengoLoihiBackend
from ..vendor.backend import VendorBackend
from .folder import Deployment, Outcome

_VENDORS = {backend.targets[0]: backend for backend in (LavaBackend, NengoLoihiBackend)}
_OPTIONS = {
    "partition": "SLURM partition.",
    "board": "SLURM board.",
    "host": "Address of a board's host, without SLURM.",
    "host_binary": "Path of nx_driver_server on that host (Loihi 2).",
    "generation": f"Revision of Loihi 2: {', '.join(GENERATIONS)}.",
}
_ABOUT = """Run this folder's graph on a Loihi chip, and compare its spikes with the expected ones.
Exits 0 when they are the same, 1 when they differ, and 2 on an error."""


def main(location: str) -> int:
    folder, arguments = Path(location), _parser().parse_args()
    try:
        deployment = Deployment.load(folder)
        result = _result_path(folder, arguments.simulate)
        backend = _backend(deployment, arguments, result.with_suffix(".log"))
        all_layers = arguments.simulate or arguments.all_layers
        outcome = deployment.run(backend, all_layers, _show_progress)
        _print(outcome)
        outcome.measurement.save(result)
        print(f"wrote {result}")
        if outcome.differences:
            save_state(result.with_suffix(".npz"), "recording", 1, outcome.recorded)
            print(f"wrote the recorded spikes to {result.with_suffix('.npz')}")
    except (NeurohdcError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 1 if outcome.differences else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=_ABOUT)
    flags = {
        "--simulate": "Use the vendor's simulator instead of a chip, and compare every layer.",
        "--all-layers": "On a chip, compare every layer, not only the outputs. This costs energy.",
        "--no-measure": "Attach no time and energy probes, for a board that has none.",
    }
    for flag, text in flags.items():
        parser.add_argument(flag, action="store_true", help=text)
    for name, text in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", help=text)
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="Longest wait for a sign of life, SLURM's queue included. Default: none for a chip.",
    )
    return parser


def _result_path(folder: Path, simulate: bool) -> Path:
    """What a chip measured is never overwritten."""
    if simulate:
        return folder / "simulation.json"
    paths = (folder / f"measurement{f'-{n}' if n > 1 else ''}.json" for n in count(1))
    return next(path for path in paths if not path.exists())


def _backend(deployment: Deployment, arguments: argparse.Namespace, log: Path) -> VendorBackend:
    vendor = _VENDORS[deployment.graph.target]
    if find_spec(vendor.package) is None:
        raise MissingExtraError(
            f"{vendor.package} is not installed; run: python -m pip install -r requirements.txt"
        )
    names = (*_OPTIONS, "timeout")
    given = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    hardware = deployment.hardware
    if given.keys() & {"partition", "board", "host"}:
        hardware = replace(hardware, partition=None, board=None, host=None)
    hardware = replace(hardware, **given, measure=not arguments.no_measure)
    if arguments.simulate:
        return vendor(timeout=arguments.timeout, log=log)
    return vendor(hardware, log=log)


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done:,} of {total:,} steps", end="\n" * (done == total), file=sys.stderr)


def _print(outcome: Outcome) -> None:
    run = outcome.measurement
    print(f"{run.backend} ({run.system}): {run.steps:,} steps in {run.seconds:.3g} s")
    print(
        f"{run.spikes:,} expected spikes in {', '.join(run.layers)}: {run.mismatches:,} mismatches"
    )
    for difference in outcome.differences:
        print(difference)
    if run.chip:
        print(f"measured: {run.chip}")
