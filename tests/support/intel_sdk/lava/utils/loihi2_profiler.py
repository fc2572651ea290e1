"""A stand-in for Lava's Loihi extension: its probes, and the CPU's models as chip models."""

import stand_in
from lava.magma.core.resources import HostCPU
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg


class Loihi2Power:
    total_power = stand_in.DYNAMIC_WATTS + stand_in.STATIC_WATTS
    static_total_power = stand_in.STATIC_WATTS

    def __init__(self, num_steps):
        stand_in.note("probe")


class Loihi2ExecutionTime:
    avg_time_per_step = stand_in.MICROSECONDS_PER_STEP


def _select(config, process, models):
    kind = type(process).__name__
    if kind == "PyToNxAdapter":
        stand_in.note("load")
    model = Loihi2SimCfg(select_tag="fixed_pt").select(process, models)
    if kind.endswith("Adapter") or f"no {kind}" == stand_in.FAULT:
        return model
    return type(f"Chip{kind}", (model,), {"required_resources": [HostCPU]})


Loihi2HwCfg.select = _select
