from pathlib import Path
from typing import Any

import click

from ....report.formats import origin
from ...options.common import FILE
from ...options.data import Data, optional_data_options
from ...output import json_option, print_table, progress_bar
from . import out_option, publish

_PARTS = ("simulators", "encoder", "designs", "training", "recordings", "start")
_PEERS = ("lava-nc", "nengo-loihi", "brian2", "nengo-dl", "tensorflow", "aeon", "pandas")


@click.command("speed")
@optional_data_options
@out_option
@click.option("--quick", is_flag=True, help="Tiny inputs: a smoke test.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(_PARTS),
    multiple=True,
    default=_PARTS,
    help="Only this part; may be repeated.",
)
@click.option(
    "--network",
    "networks",
    type=FILE,
    multiple=True,
    help="Also simulate this network, on seeded input; may be repeated.",
)
@json_option
def command(
    data: Data,
    out: Path,
    quick: bool,
    parts: tuple[str, ...],
    networks: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Speed, as ratios to peers in the same run. It needs a quiet machine.

    Without DATA it runs on synthetic driving.
    """
    from ....bench.speed.report import speed_page
    from ....bench.speed.run import SpeedBench
    from ....data.reading import read_trips
    from ....data.synthetic import synthetic_trips
    from ....models.records import machine
    from ....report.trips import write_report

    def read() -> Any:
        if data.paths:
            return read_trips(data.paths, **data.options)
        return synthetic_trips(*((2, 1.5) if quick else (6, 12)))

    synthetic = not data.paths or any(trip.synthetic for trip in data.read())
    bench = SpeedBench(read, write_report, quick, networks)
    measured = {}
    for name in parts:
        part = getattr(bench, name)
        with progress_bar(f"Timing {name}"):
            measured[name] = {"method": part.__doc__, "rows": [row.summary() for row in part()]}
    results = {"synthetic": synthetic, "quick": quick, **machine(*_PEERS), "parts": measured}
    publish(results, data, speed_page, out, as_json, _print)


def _print(results: dict[str, Any]) -> None:
    from ....bench.speed.report import speed_table

    parts = results["parts"].values()
    print_table(*speed_table([row for part in parts for row in part["rows"]]))
    click.echo(f"Measured on this machine, with {origin(results['synthetic'])} trips.")
