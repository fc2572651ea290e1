"""The trips in one table: a user's own, or an app's export of one file."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from .apps import PLAIN
from .columns import Column, candidates, given_columns, recognise, role_columns, time_column
from .options import VECTOR_UNITS, ReadOptions
from .quantities import Account, Quantity, choose
from .resample import round_rate, typical_step
from .rows import coded, split_trips
from .selection import default_channels, listed_channels, listed_columns, wanted_names
from .signals import Recording, Signal, to_trip
from .tables import Table
from .trip import CHANNEL_UNITS, Trip
from .units import split_header

_CAR_MOTION = {"longitudinal", "lateral", "vertical", "yaw_rate"}
_TRIPS_THAT_SET_THE_RATE = 100


def read_table_trips(table: Table, options: ReadOptions) -> list[Trip]:
    app = recognise([table])
    given = given_columns([table], options)
    found = candidates([table], app) | {name: [column] for name, column in given.items()}
    clock = time_column(table, app, options)
    roles = role_columns(table, options, by_name=app is PLAIN)
    listed = listed_columns(table, options)
    if app is not PLAIN and clock:
        table.load_only(
            c.number for each in (*found.values(), [clock, *roles.values(), *listed]) for c in each
        )

    account = Account(app)
    account.meanings |= {column.key: role for role, column in roles.items()}
    parts = split_trips(
        table, account.read_time(table, clock, options.rate), roles, clock is not None
    )
    steps = [typical_step(part.time) for part in parts[:_TRIPS_THAT_SET_THE_RATE]]
    if np.isnan(steps).all():
        raise InputError(f"{table.source}: its trips have only one moment in time each")
    step = float(np.nanmedian(steps))

    quantities = choose(found, set(given))
    driving = app is not PLAIN or _is_drive(quantities, given)
    if not driving:  # nothing is guessed about a table that may be about anything
        quantities = {
            name: quantity
            for name, quantity in quantities.items()
            if name in CHANNEL_UNITS and (quantity.columns[0].unit or name in given)
        }
    values = {name: account.to_si(name, each, step, app.sign) for name, each in quantities.items()}
    if options.channels:
        others = listed_channels(listed, quantities, account)
    else:
        others = default_channels(table, account) if app is PLAIN else {}
    if not values and not others:
        raise InputError(f"{table.source}: has no column of numbers that could be a channel")
    units = {name: split_header(each.columns[0].header)[1] or "" for name, each in others.items()}
    label_names, label_codes = coded(roles["label"]) if "label" in roles else (None, None)
    columns = account.describe([table])

    trips = []
    for part in parts:
        recording = Recording(
            part.name,
            table.source,
            {name: Signal(part.time, each[part.rows]) for name, each in values.items()},
            driving,
            {name: Signal(part.time, each.values[part.rows]) for name, each in others.items()},
            None if label_codes is None else Signal(part.time, label_codes[part.rows]),
            sign_known=app.sign is not None,
            notes=account.notes + table.notes + part.notes,
        )
        trip = to_trip(recording, options.rate or round_rate(step))
        trip = replace(trip, driver=part.driver, columns=columns, units=units)
        if label_names is not None and recording.labels is not None:
            trip = _labelled(trip, label_names, recording.labels.values)
        trips.append(trip)
    if options.channels:
        wanted = wanted_names(table, options.channels, quantities | others)
        return [trip.only(wanted) for trip in trips]
    return trips


def _is_drive(quantities: Mapping[str, Quantity], given: Mapping[str, Column]) -> bool:
    names = quantities.keys()
    if any(name[:-2] in VECTOR_UNITS for name in given) and names & {"accel", "linear"}:
        return True
    beside_speed = names & (_CAR_MOTION | {"accel", "linear", "heading"})
    return bool("speed" in names and beside_speed) or len(names & _CAR_MOTION) > 1


def _labelled(trip: Trip, names: np.ndarray, codes: np.ndarray) -> Trip:
    """One label on every row, or on the first alone, is the trip's."""
    assert trip.sample_labels is not None
    on_first_alone = names[0] == "" and not codes[1:].any()
    if on_first_alone or (codes == codes[0]).all():
        return replace(trip, label=str(names[codes[0]]) or None, sample_labels=None)
    return replace(trip, sample_labels=names[trip.sample_labels])
