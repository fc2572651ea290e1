from pathlib import Path

import click

from ...data.summary import some
from ...errors import InputError
from ..options.data import Data, data_options
from ..options.paths import OUTPUT
from ..output import json_option, print_json


@click.command("convert")
@data_options
@click.option("--out", type=OUTPUT, required=True, metavar="FILE.csv")
@click.option("--select", metavar="TRIP", help="Which trip, if DATA holds several.")
@click.option("--all", "everything", is_flag=True, help="Write the other channels too.")
@json_option
def command(data: Data, out: Path, select: str | None, everything: bool, as_json: bool) -> None:
    """Write one trip as CSV, in the car's frame and SI units.

    The columns are time, longitudinal (forward +), lateral (left +), yaw_rate (left +) and speed,
    as far as they were recorded.
    """
    from ...data.writing import write_car_frame

    trips = data.read(keep_repeats=True)
    chosen = [trip for trip in trips if select is None or trip.name.casefold() == select.casefold()]
    if len(chosen) != 1:
        names = some([trip.name for trip in trips], 5)
        raise InputError(
            f"{data.paths[0]}: holds {len(trips)} trips ({names}); name one of them with --select"
        )
    trip = chosen[0]
    columns = write_car_frame(trip, out, everything)
    if as_json:
        result = {"trip": trip.name, "seconds": round(trip.seconds, 3), "rate": trip.rate}
        result |= {"out": str(out), "columns": columns, "notes": list(trip.notes)}
        print_json(result | data.facts())
        return
    click.echo(f"Wrote {trip.seconds:.1f} s at {trip.rate:g} Hz to {out}: {', '.join(columns)}")
