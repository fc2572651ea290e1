from pathlib import Path

import click

from ._data import Data, optional_data_options
from ._options import FOLDER
from ._output import json_option, origin, print_json, print_table, progress_bar

_PARTS = ("simulators", "encoder", "training", "recordings", "start")
_PEERS = ("lava-nc", "nengo-loihi", "nengo-dl", "tensorflow", "aeon", "pandas")


@click.command("speed")
@optional_data_options
@click.option("--out", type=FOLDER, required=True, help="Gets results.json and report.html.")
@click.option("--quick", is_flag=True, help="Tiny inputs: a smoke test.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(_PARTS),
    multiple=True,
    default=_PARTS,
    help="Only this part; may be repeated.",
)
@json_option
def command(data: Data, out: Path, quick: bool, parts: tuple[str, ...], as_json: bool) -> None:
    """Speed, as ratios to peers in the same run. It needs a quiet machine.

    Without DATA it runs on synthetic driving.
    """
    from ..data.synthetic import synthetic_trips
    from ..evaluation.records import machine, save_json
    from ..evaluation.speed_bench import SpeedBench
    from ..report.speed import HEADER, speed_page, table_rows
    from ..report.trips import write_report

    read = data.read if data.paths else lambda: synthetic_trips(*((2, 1.5) if quick else (6, 12)))
    bench, synthetic = SpeedBench(read, write_report, quick), any(t.synthetic for t in read())
    measured = {}
    for name in parts:
        part = getattr(bench, name)
        with progress_bar(f"Timing {name}"):
            measured[name] = {"method": part.__doc__, "rows": [row.summary() for row in part()]}
    results = {"synthetic": synthetic, "quick": quick, **machine(*_PEERS), "parts": measured}
    save_json(out / "results.json", results)
    speed_page(results).save(out / "report.html")
    if as_json:
        print_json(results)
        return
    print_table(HEADER, (row for part in measured.values() for row in table_rows(part["rows"])))
    click.echo(f"Measured on this machine, with {origin(synthetic)} trips.")
    click.echo(f"Wrote {out / 'results.json'} and {out / 'report.html'}")
