"""The vendor backends, and the stand-ins for Intel's SDKs."""

import json
import os
from pathlib import Path

import pytest

from neurohdc.backends import get_backend, installed_backends

STAND_INS = Path(__file__).parent / "intel_sdk"
VENDORS = {"lava": "loihi2", "nengo-loihi": "loihi1"}


def needs(name):
    """Like `pytest.importorskip`, without the seconds that importing a vendor takes."""
    if name not in installed_backends():
        pytest.skip(f"the {name} extra is not installed")


def vendor_backend(name, **options):
    needs(name)
    return get_backend(name, **options)


def use_stand_ins(monkeypatch, tmp_path, fault="", partition="a partition", board="board-7"):
    """Returns a function that lists the events which the stand-ins noted.

    SLURM knows ``board`` in ``partition``, beside those that bin/sinfo lists.
    """
    for name in VENDORS:  # or the stand-ins would pass for the vendors' own packages
        needs(name)
    log = tmp_path / "stand-in.log"
    log.touch()
    for name in ("SLURM", "NOSLURM", "PARTITION", "BOARD", "NXSDKHOST", "HOST_BINARY", "LOIHI_GEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.syspath_prepend(STAND_INS)
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(STAND_INS / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_LOG", str(log))
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    monkeypatch.setenv("STAND_IN_PARTITION", partition)
    monkeypatch.setenv("STAND_IN_BOARD", board)
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]
