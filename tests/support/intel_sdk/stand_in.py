"""Shared by the stand-ins for Intel's SDKs in this folder, which are no part of Intel's software.

They offer the calls that we make, under the names that the public packages and their users show.
STAND_IN_LOG names a file that gets a line for each event. STAND_IN_FAULT picks a misbehaviour.
"""

import json
import os
import subprocess
import sys

MICROSECONDS_PER_STEP, DYNAMIC_WATTS, STATIC_WATTS = 20.0, 0.03, 0.2
SPIKE_COUNTERS = 3 * 900
FAULT = os.environ.get("STAND_IN_FAULT")
_VARIABLES = ("SLURM", "NOSLURM", "PARTITION", "BOARD", "NXSDKHOST", "HOST_BINARY", "LOIHI_GEN")


def fail_on(fault):
    if fault == FAULT:
        raise RuntimeError(fault)


def wait_for_a_board():
    """The driver starts srun in the background, and waits for ever, whatever srun says."""
    said = {
        "busy": "srun: job 7 queued and waiting for resources",
        "refused": "srun: error: Unable to allocate resources: Invalid account",
    }
    if FAULT in said:
        print(said[FAULT], file=sys.stderr, flush=True)
        subprocess.run(["srun"])


def note(event):
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    with open(os.environ["STAND_IN_LOG"], "a") as log:  # noqa: PTH123
        log.write(json.dumps({"event": event, **variables}) + "\n")
