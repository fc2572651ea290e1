"""A stand-in for the probes of Lava's Loihi extension."""

import numpy as np
import stand_in


class Loihi2Power:
    """As in lava-dl's PilotNet benchmarks, the total is a series and the static power is not."""

    static_total_power = stand_in.STATIC_WATTS

    def __init__(self, num_steps):
        stand_in.fail_on("probe cannot attach")
        stand_in.note("probe")
        swing = [] if stand_in.FAULT == "probe is empty" else [-0.02, 0.005, 0.015]
        self.total_power = stand_in.DYNAMIC_WATTS + stand_in.STATIC_WATTS + np.array(swing)


class Loihi2ExecutionTime:
    avg_time_per_step = stand_in.MICROSECONDS_PER_STEP
