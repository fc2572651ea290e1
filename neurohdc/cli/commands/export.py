from pathlib import Path

import click

from ..options.network import Network, network_option
from ..options.paths import OUTPUT
from ..output import json_option, print_json

_LOADERS = {"nir": "nir.read", "netx": "lava.lib.dl.netx.hdf5.Network"}


@click.command("export")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(_LOADERS), case_sensitive=False),
    required=True,
    help="nir for most spiking toolchains, netx for lava-dl.",
)
@click.option("--out", type=OUTPUT, required=True, help="The HDF5 file to write.")
@network_option
@json_option
def command(network: Network, format_name: str, out: Path, as_json: bool) -> None:
    """Write a model's spiking network, or any other, for another toolchain.

    A model's file also says how the host makes the input spikes and reads the output.
    """
    from ...errors import GraphError
    from ...exchange.netx.write import load_options
    from ...models.export import write_imported

    imported = network.load(None)
    try:
        write_imported(network.source, imported, out, format_name)
    except GraphError as error:
        raise GraphError(f"{network.path}: {error}") from error
    graph = imported.graph
    options = load_options(graph) if format_name == "netx" else {}
    if as_json:
        layers = [{"name": layer.name, "neurons": layer.size} for layer in graph.layers]
        result = {"out": str(out), "format": format_name, "inputs": graph.n_inputs}
        print_json(result | {"layers": layers, "load_options": options, "notes": network.notes})
    else:
        sizes = " -> ".join(f"{layer.size:,}" for layer in graph.layers)
        arguments = "".join(f", {name}={value}" for name, value in options.items())
        click.echo(
            f"Wrote {out}: {graph.n_inputs:,} inputs -> {sizes} neurons. "
            f"Load it with {_LOADERS[format_name]}({str(out)!r}{arguments})."
        )
