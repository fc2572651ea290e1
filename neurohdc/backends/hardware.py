"""How to reach a Loihi chip, and what its probes read. Python 3.8: it travels to chip hosts."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, dataclass

from ..errors import BackendError, InputError

GENERATIONS = ("N3B2", "N3B3", "N3C1", "N3D1")
"""The revisions of Loihi 2 that Lava knows."""


@dataclass(frozen=True)
class Hardware:
    """A chip behind SLURM, in any ``partition`` or ``board``, or at the direct ``host``.

    What is left unset comes from the variables that Intel's tools read: ``PARTITION``, ``BOARD``,
    ``NXSDKHOST``, ``HOST_BINARY`` and ``LOIHI_GEN``. The last two are for Loihi 2 alone.
    ``measure`` attaches the time and energy probes. ``timeout`` is the longest wait for a sign of
    life, in seconds, SLURM's queue included.
    """

    partition: str | None = None
    board: str | None = None
    host: str | None = None
    host_binary: str | None = None
    generation: str | None = None
    measure: bool = True
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.host and (self.partition or self.board):
            raise InputError("give a SLURM partition or board, or a direct host, but not both")
        if self.timeout is not None and not (
            isinstance(self.timeout, (int, float)) and 0 < self.timeout < math.inf
        ):
            raise InputError(
                f"the timeout must be a positive number of seconds, not {self.timeout!r}"
            )
        if self.generation not in (None, *GENERATIONS):
            choices = ", ".join(GENERATIONS)
            raise InputError(f"unknown chip generation {self.generation!r}; choose from {choices}")
        for name, value in asdict(self).items():
            if isinstance(value, str) and (value[:1] in ("", "-") or not value.isprintable()):
                raise InputError(f"{value!r} is not a {name.replace('_', ' ')}")

    def system(self, target: str) -> str:
        """Where the chip is, in words."""
        variables = self.environment(target)
        names = {"PARTITION": "partition", "BOARD": "board", "NXSDKHOST": "host"}
        parts = [f"{word} {variables[name]}" for name, word in names.items() if name in variables]
        return ", ".join(parts) or "SLURM's default partition"

    def environment(self, target: str) -> dict[str, str]:
        """This process's environment, changed so that Intel's driver finds the chip."""
        chosen = {
            "PARTITION": self.partition,
            "BOARD": self.board,
            "NXSDKHOST": self.host,
            "HOST_BINARY": self.host_binary,
            "LOIHI_GEN": self.generation,
        }
        variables = {**os.environ, **{name: value for name, value in chosen.items() if value}}
        wants_slurm = self.partition or self.board or (not self.host and "SLURM" in variables)
        direct = bool(variables.get("NXSDKHOST")) and not wants_slurm
        for name in ("SLURM", "PARTITION", "BOARD") if direct else ("NOSLURM", "NXSDKHOST"):
            variables.pop(name, None)
        variables["NOSLURM" if direct else "SLURM"] = "1"
        if target == "loihi2":
            # The defaults of `lava.utils.loihi`. Its functions fail on `sinfo`'s last newline.
            variables.setdefault("LOIHI_GEN", "N3B3")
            if direct:
                variables.setdefault("HOST_BINARY", "nxcore/bin/nx_driver_server")
        return variables


@dataclass(frozen=True)
class ChipReading:
    """Time and energy from a board's probes, while the host fed and read the chip.

    ``steps`` includes those that bring the last input of each episode through the layers.
    """

    steps: int
    seconds: float
    dynamic_joules: float
    static_joules: float

    @classmethod
    def from_power(
        cls, steps: int, microseconds_per_step: float, dynamic_watts: float, static_watts: float
    ) -> ChipReading:
        seconds = steps * float(microseconds_per_step) / 1e6
        if not (seconds > 0 and math.isfinite(seconds + dynamic_watts + static_watts)):
            raise BackendError("the probes gave no reading, which happens in short runs")
        return cls(steps, seconds, seconds * float(dynamic_watts), seconds * float(static_watts))

    def __str__(self) -> str:
        return (
            f"{self.seconds / self.steps * 1e6:.3g} us a step over {self.steps:,} steps, "
            f"{self.dynamic_joules:.3g} J dynamic, {self.static_joules:.3g} J static"
        )

    def __add__(self, other: ChipReading) -> ChipReading:
        return ChipReading(
            self.steps + other.steps,
            self.seconds + other.seconds,
            self.dynamic_joules + other.dynamic_joules,
            self.static_joules + other.static_joules,
        )
