import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..options.backend import backend_options, target_option
from ..options.common import FILE
from ..options.network import Network, blaming, network_argument, read_arrays
from ..options.paths import OUTPUT
from ..output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ...backends import Backend
    from ...graph import Graph

_PICTURES = (".png", ".svg", ".pdf")


@click.command("simulate")
@click.option(
    "--input",
    "input_path",
    type=FILE,
    required=True,
    help="A .npy file shaped (steps, inputs...) or (cases, steps, inputs...), or an .npz file "
    "with such an array for each input, by name.",
)
@click.option("--out", type=OUTPUT, help="The .npz file that gets `output` and what is recorded.")
@click.option(
    "--record",
    multiple=True,
    metavar="NAME[.voltage|.current]",
    help="A layer, by name or number, or `all`. Repeat it, or give several with commas.",
)
@click.option("--plot", type=OUTPUT, help="Draw the first case into this PNG, SVG or PDF file.")
@click.option("--compare", is_flag=True, help="NIR: show how far each layer is from the floats.")
@backend_options
@target_option
@network_argument
@json_option
def command(
    network: Network,
    input_path: Path,
    out: Path | None,
    record: tuple[str, ...],
    plot: Path | None,
    compare: bool,
    backend: "Backend",
    target: str | None,
    as_json: bool,
) -> None:
    """Run any network on input spikes.

    NETWORK is a model, a saved estimator, a graph file, a NIR file or a NetX file.
    """
    from ...errors import InputError
    from ...simulation.run import run_spikes

    if plot and plot.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"{plot} must end in {', '.join(_PICTURES)}", param_hint="--plot")
    inputs = read_arrays(input_path)
    vendor_target = backend.targets[0] if len(backend.targets) == 1 else None
    imported = network.load(target or vendor_target, inputs)
    graph = imported.graph
    if compare and imported.conversion is None:
        raise InputError(f"{network.path}: is no NIR file, so it has no floats to --compare with")
    with blaming(network.path):
        wanted = _wanted(graph, record)
    spikes, leading = network.spikes(imported, inputs, input_path)
    with progress_bar(f"Running on {backend.name}") as progress:
        result = run_spikes(graph, spikes, leading, backend, list(wanted.values()), progress)
    arrays = {"output": result.output} | (result.outputs if len(graph.outputs) > 1 else {})
    arrays |= {name: result[probe] for name, probe in wanted.items()} | {"output": result.output}
    if imported.conversion is not None:
        decoded = imported.conversion.decode(result)
        arrays |= {f"{name}.real": rows for name, rows in decoded.items() if rows.dtype != bool}
    if out:
        _save(out, arrays)
    if plot:
        result.plot(plot)
    comparison = imported.conversion.compare(inputs) if compare else None
    if as_json:
        keys = ("backend", "steps", "spikes", "steps_per_second", "seconds", "cases")
        shapes = {name: array.shape for name, array in arrays.items()}
        summary = {key: getattr(result, key) for key in keys}
        summary |= {"target": graph.target, "arrays": shapes, "notes": network.notes}
        print_json(summary | ({"comparison": comparison.summary()} if comparison else {}))
        return
    print_table(
        ["recorded", "shape", "holds"],
        ([name, rows.shape, _holds(name, rows)] for name, rows in result.recorded.items()),
    )
    if comparison:
        click.echo(str(comparison))
    click.echo(
        f"{result.backend} ran {result.steps:,} steps of {graph.target}, measured at "
        f"{result.steps_per_second:,.0f} a second."
        + (f" Wrote {out}: {', '.join(arrays)}." if out else "")
        + (f" Drew {plot}." if plot else "")
    )


def _wanted(graph: "Graph", record: tuple[str, ...]) -> dict[str, str]:
    """Each probe's full name, by the name under which it is saved."""
    wanted = {}
    for name in (
        x for text in record for x in ([text] if text in graph.nodes else text.split(","))
    ):
        layer, dot, variable = (name := name.strip()).partition(".")
        names = {name: name}
        if layer == "all" and layer not in graph.nodes:
            having = [x for x in graph.layers if variable in ("", "spikes", *x.variables)]
            names = {
                f"{x.name}{dot}{variable}": f"{x.name}{dot}{variable}" for x in having
            } or names
        elif layer.isdecimal() and layer not in graph.nodes and int(layer) < len(graph.layers):
            names = {name: f"{graph.layers[int(layer)].name}{dot}{variable}"}
        for key, probe in names.items():
            full = graph.probe_name(graph.probes([probe])[0])
            wanted[full if key == "output" != graph.outputs[0] else key] = full
    return wanted


def _holds(name: str, rows: Any) -> str:
    if name.endswith(".spikes"):
        return f"{(rows != 0).sum():,} spikes"
    return f"{rows.min():,} to {rows.max():,}"


def _save(path: Path, arrays: Mapping[str, Any]) -> None:
    """`numpy.savez` takes names as arguments, so it cannot write one called ``file``."""
    import numpy as np

    from ...storage import atomic_write

    with (
        atomic_write(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
