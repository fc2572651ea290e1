from pathlib import Path

import click

from ..options.common import model_option
from ..options.paths import OUTPUT
from ..output import json_option, print_json

_LOADERS = {"nir": "nir.read", "netx": "lava.lib.dl.netx.hdf5.Network"}


@click.command("export")
@model_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(_LOADERS), case_sensitive=False),
    required=True,
    help="nir for most spiking toolchains, netx for lava-dl.",
)
@click.option("--out", type=OUTPUT, required=True, help="The HDF5 file to write.")
@json_option
def command(model_path: Path, format_name: str, out: Path, as_json: bool) -> None:
    """Write a model's spiking network for another toolchain.

    The file also says how the host makes the input spikes and reads the output.
    """
    from ...errors import GraphError
    from ...models.export import export
    from ...models.trip_model import TripModel

    model = TripModel.load(model_path, spiking=True)
    try:
        export(model, out, format_name)
    except GraphError as error:
        raise GraphError(f"{model_path}: {error}") from error
    graph = model.network.graph()
    if as_json:
        layers = [{"name": layer.name, "neurons": layer.size} for layer in graph.layers]
        print_json(
            {"out": str(out), "format": format_name, "inputs": graph.n_inputs, "layers": layers}
        )
    else:
        sizes = " -> ".join(f"{layer.size:,}" for layer in graph.layers)
        click.echo(
            f"Wrote {out}: {graph.n_inputs:,} inputs -> {sizes} neurons. "
            f"Load it with {_LOADERS[format_name]}."
        )
