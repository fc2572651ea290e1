"""What one chip of each target holds."""

from __future__ import annotations

from dataclasses import dataclass, field

WORD_BITS = 64


@dataclass(frozen=True)
class Chip:
    """What a chip holds. ``per_core`` lacks the limits that Intel has not published.

    Cores are filled to ``filled_to``, where that is below a limit. Each synapse has at least
    ``index_bits`` beside its weight. Each neuron whose spikes the host reads takes a spike counter.
    """

    name: str
    cores: int
    per_core: dict[str, int]
    unpublished: tuple[str, ...] = ()
    filled_to: dict[str, int] = field(default_factory=dict)
    index_bits: int = 0
    spike_counters: int = 3 * 900  # on the embedded cores


CHIPS = {
    "loihi1": Chip(
        "Loihi 1",
        128,
        {
            "neurons": 1024,
            "input_axons": 4096,
            "output_axons": 4096,
            "synapse_bits": 2**20,
            # Of 32, 8 and 8, nengo-loihi's builder leaves one unused.
            "neuron_profiles": 31,
            "thresholds": 7,
            "synapse_formats": 7,
        },
    ),
    # Sources give 120 or 128 usable cores.
    "loihi2": Chip(
        "Loihi 2",
        120,
        {"neurons": 8192, "synapse_bits": 12_000 * WORD_BITS, "accumulators": 8192},
        unpublished=(
            "input and output axons per core",
            "parameter sets per core",
            "the layout of synapse memory (ours is fitted to the logs of Intel's compiler)",
            "how neurons, axons and synapses share a core's 192 KB",
            "the accumulators that hold delayed input (we take 8,192 a core, as on Loihi 1)",
        ),
        # Intel's compiler splits a layer evenly, in coarse steps. Its fullest core had 8,064 words.
        filled_to={"synapse_bits": 8192 * WORD_BITS},
        # With an index on every synapse, dense or not, Loihi 1's layout comes to 0-33% more words
        # than Intel's compiler logs for the dense layers of Oxford and PilotNet.
        index_bits=12,
    ),
}
