"""How full each core of a placed graph is, as a figure and as a table for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from ..backends.lava.chip import chip_obstacles
from ..graph import Core, Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RESOURCES = {
    "neurons": "Neurons",
    "synapse_bits": "Synapse memory",
    "input_axons": "Input axons",
    "output_axons": "Output axons",
}
_MOST_ROWS = 32
_BAR_WIDTH = 6


def core_title(fit: Fit) -> str:
    estimate = " (estimate)" if fit.chip.unpublished else ""
    return f"{fit.chip.name}: {len(fit.cores):,} of {fit.chip.cores} cores{estimate}"


def fit_text(fit: Fit) -> str:
    """All that `check_fit` found beside the cores, in lines for the terminal."""
    lines = ["Every weight, threshold, bias and decay is within the chip's bit widths."]
    if not (fit.overflows or fit.graded_input):
        lines.append("No input can overflow a register.")
    if fit.graded_input:
        names = ", ".join(map(repr, fit.graded_input))
        lines.append(f"Overflow depends on the size of graded spikes, and is unchecked in {names}.")
    obstacles = list(chip_obstacles(fit.graph)) if fit.graph.target == "loihi2" else []
    lists: dict[str, Sequence[object]] = {
        "nengo-loihi has no synaptic delays. Lowering them costs:": _delay_lines(fit),
        "The worst input, every source of one sign firing at every step, overflows:": fit.overflows,
        "Not published by Intel, and so not checked:": fit.chip.unpublished,
        "Lava simulates these, but they must change before it can run on a chip:": obstacles,
        "Breaches:": fit.breaches,
    }
    lines += ["\n  - ".join([title, *map(str, items)]) for title, items in lists.items() if items]
    lines.append(f"It {'fits' if fit.fits else 'does not fit'} one {fit.chip.name} chip.")
    return "\n".join(lines)


def _delay_lines(fit: Fit) -> list[str]:
    if not (cost := fit.delay_cost):
        return []
    relays = (
        f"relay neurons: {cost.relay_neurons:,}, each updated at every step; a delayed neuron's "
        f"spike takes {cost.synops_per_spike:.3g} more synaptic operations, on average"
    )
    copies = (
        f"delayed input lines: {cost.input_lines:,}; the host sends {cost.sends_per_spike:.3g} "
        "copies of a delayed line's spike, on average"
    )
    return [
        *[relays] * bool(cost.relay_neurons),
        *[copies] * bool(cost.input_lines),
        f"more axons: {cost.axons:,}; more cores: {cost.cores:,}",
    ]


def core_figure(fit: Fit) -> Figure:
    """One panel for each resource, with a bar for each core in the colours of its layers.

    Bars are shares of the limit, or counts where Intel has not published it.
    """
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    from .figures import plain

    figure = Figure(figsize=(8, 4.8), layout="constrained")
    pieces = [piece for core in fit.cores for piece in core.pieces]
    numbers, colours = [piece.core for piece in pieces], [f"C{piece.layer}" for piece in pieces]
    panels = figure.subplots(2, 2, sharex=True).flat
    for axes, (resource, title) in zip(panels, _RESOURCES.items(), strict=True):
        limit = fit.chip.per_core.get(resource)
        shares = [[piece.use[resource] / (limit or 1) for piece in c.pieces] for c in fit.cores]
        heights = [share for each in shares for share in each]
        below = [sum(each[:index]) for each in shares for index in range(len(each))]
        axes.bar(numbers, heights, bottom=below, color=colours)
        axes.set_ylim(0, 1.08 * max(1, *map(sum, shares)))
        if limit:
            axes.axhline(1, color="0.3", linestyle="--", linewidth=1)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        unit = " bits" * (resource == "synapse_bits")
        note = f"limit {limit:,}{unit}" if limit else "limit not published"
        axes.set_title(f"{title} ({note})", fontsize=10, loc="left")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    for axes in figure.axes[2:]:
        axes.set_xlabel("Core")
    names = [plain(name) for name in fit.layers]
    patches = [Patch(color=f"C{index}") for index in range(len(names))]
    figure.legend(
        patches, names, loc="outside lower center", ncols=min(len(names), 5), frameon=False
    )
    figure.suptitle(core_title(fit))
    return figure


def core_table(fit: Fit) -> Table:
    """One row for each core or, when there are many, for the fullest cores of each layer."""
    each = len(fit.cores) <= _MOST_ROWS
    table = Table(
        "Core" if each else "Cores",
        "Layer",
        *_RESOURCES.values(),
        title=core_title(fit),
        caption=None if each else "Each figure is that of the layer's fullest core.",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for _, group in groupby(enumerate(fit.cores), lambda x: x[0] if each else _names(fit, x[1])):
        numbers, cores = zip(*group, strict=True)
        cells = [
            _cell(max(core.use[resource] for core in cores), fit.chip.per_core.get(resource))
            for resource in _RESOURCES
        ]
        span = f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
        table.add_row(span, Text(_names(fit, cores[0])), *cells)
    return table


def _names(fit: Fit, core: Core) -> str:
    return ", ".join(repr(fit.layers[piece.layer])[1:-1] for piece in core.pieces)


def _cell(used: int, limit: int | None) -> Text:
    if limit is None:
        return Text(f"{used:,}")
    filled = min(round(_BAR_WIDTH * used / limit), _BAR_WIDTH)
    return Text.assemble(
        ("█" * filled, "red" if used > limit else "green"),
        ("░" * (_BAR_WIDTH - filled), "dim"),
        f" {used / limit:4.0%}",
    )
