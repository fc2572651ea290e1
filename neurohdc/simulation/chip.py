"""Take any network to a chip."""

from pathlib import Path
from typing import Any

from ..backends import Hardware
from ..backends.deploy import deploy as deploy_graph
from ..exchange.importing import import_graph, import_network
from ..graph import Fit
from ..graph import check_fit as check_graph
from ..graph.spikes import as_spikes


def check_fit(network: Any, **options: Any) -> Fit:
    """Place whatever `import_graph` takes on its chip, and check it against every known limit."""
    return check_graph(import_graph(network, **options))


def deploy(
    network: Any,
    inputs: Any,
    folder: str | Path,
    data_seconds: float | None = None,
    hardware: Hardware | None = None,
    **options: Any,
) -> Fit:
    """Write ``folder``, which runs whatever `import_graph` takes on a chip's host.

    ``inputs`` are those of `simulate`. They cover ``data_seconds``, by default one for each step.
    """
    imported = import_network(network, inputs, **options).announced()
    spikes = as_spikes(imported.encode(inputs), imported.graph)
    name = Path(network).name if isinstance(network, str | Path) else ""
    return deploy_graph(
        imported.graph, spikes, folder, data_seconds or spikes.steps, name, hardware
    )
