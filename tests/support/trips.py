"""Changed copies of a trip."""

from dataclasses import replace


def with_channels(trip, **channels):
    """Each value is a function of the old channel, or None to leave the channel out."""
    kept = {name: old for name, old in trip.channels.items() if name not in channels}
    changed = {name: new(trip.channels[name]) for name, new in channels.items() if new}
    return replace(trip, channels=kept | changed)


def only_rows(trip, rows):
    channels = {name: values[rows] for name, values in trip.channels.items()}
    handled = None if trip.handled is None else trip.handled[rows]
    return replace(trip, time=trip.time[rows], channels=channels, handled=handled)
