"""The times and channels of rows that arrive one at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timezone
from itertools import chain, groupby
from typing import IO, Any

import numpy as np
from dateutil.parser import isoparse

from ...errors import InputError
from ..apps import PLAIN
from ..meaning.columns import Column, candidates, channel_name, given_columns, time_column
from ..meaning.leaks import counts_rows
from ..meaning.understanding import Meaning, understand
from ..notes import Note, of_kind
from ..options import QUANTITY_UNITS, ReadOptions
from ..recording import Signal, motion_step
from ..tables.rows import coarse_tick
from ..tables.timestamps import read_clocks
from .live_lines import LiveLines, Row

MAX_HELD_BYTES = 2**26
_FEWEST_ROWS = 12
_SECONDS_RECHECKED = 180
_LARGEST_TIME = 1e30


class LiveRows(LiveLines):
    """The first rows are held back, and understood as a file of them would be.

    Attributes
    ----------
    guesses
        What was guessed about the rows so far.
    motion_step
        The seconds between measurements, if the rows only repeat or interpolate them, or 0.
    """

    def __init__(self, file: IO[bytes], source: str, options: ReadOptions) -> None:
        super().__init__(file, source)
        self._options = options
        self.guesses: list[Note] = []
        self.motion_step = 0.0
        table = self._table([], self._headers)
        given = given_columns([table], options)
        self._clock = time_column(table, PLAIN, options)
        as_they_are = {channel_name(h): Column(table, at) for at, h in enumerate(table.headers)}
        understood = {name: found[0] for name, found in candidates([table], PLAIN).items()}
        self._columns = as_they_are | understood | given

    @property
    def channels(self) -> list[str]:
        return list(self._columns)

    def read(
        self, channels: Sequence[str], window: float, rate: float
    ) -> Iterator[tuple[float, list[float]]]:
        """Each row's time in seconds, and its ``channels``.

        No row is held back beyond the end of the first ``window`` of seconds. ``rate`` is that of
        rows without a time, unless the user gave one.
        """
        if absent := [name for name in channels if name not in self._columns]:
            raise InputError(
                f"{self._source}: lacks the channels {', '.join(absent)}; its first line must name "
                f"them, but has {', '.join(self._headers)[:200]} (`convert` writes such rows)"
            )
        options = self._options
        if self._clock is None:
            options = replace(options, rate=options.rate or rate)
        rows = self._rows()
        held = self._hold(rows, channels, window - 2 / rate, options)
        if len({self._stamp(row) for row in held}) < 2:
            return
        meaning = self._understand(held, options)
        wanted = self._wanted(meaning, channels)
        timed = self._timed(chain(held, rows), meaning, options)
        recent: deque[Row] = deque(maxlen=max(round(_SECONDS_RECHECKED / window), 1) * len(held))
        proven = meaning.proven
        for count, (time, row) in enumerate(timed, 1):
            self._number = row.line
            if not proven:  # as while the car is parked
                recent.append(row)
                if count > len(held) and count % len(held) == 0:
                    proven = self._confirm(list(recent), options, channels, wanted)
            yield time, [self._value(row.cells[each.number], each) * size for each, size in wanted]

    def _hold(
        self, rows: Iterator[Row], channels: Sequence[str], seconds: float, options: ReadOptions
    ) -> list[Row]:
        """The rows of the first ``seconds``. A bad cell is refused as soon as it comes."""
        held: list[Row] = []
        due = _FEWEST_ROWS
        for row in rows:
            for name in channels:
                self._value(row.cells[self._columns[name].number], self._columns[name])
            held.append(row)
            if self._clock and not _is_clock_text(self._stamp(row)):
                last, time = (self._time(each) for each in (held[-2:][0], row))
                if time < last:
                    raise self.error(f"time must rise, but goes from {last:g} to {time:g}")
            if self._bytes_read > MAX_HELD_BYTES:
                break
            if len(held) >= due:
                # The rows may speed up or pause, so the clock is read again on the way.
                share = self._span(held, options) / seconds
                if share >= 1:
                    break
                due = len(held) + max(int(len(held) * (1 / max(share, 0.2) - 1) / 2), 1)
        return held

    def _span(self, held: Sequence[Row], options: ReadOptions) -> float:
        """Seconds from the first row to the last, by the slowest reading of the clock."""
        if self._clock is None:
            return (len(held) - 1) / (options.rate or 1)
        stamps = [[self._stamp(row)] for row in (*held[: min(len(held) - 1, 50)], held[-1])]
        table = self._table(stamps, [self._clock.header])
        clocks = read_clocks(table, 0, self._clock.unit, options.rate)
        return float(clocks[0].seconds[-1] - clocks[0].seconds[0])

    def _understand(self, rows: Sequence[Row], options: ReadOptions) -> Meaning:
        meaning = understand(self._table([row.cells for row in rows], self._headers), options)
        if (
            "vehicle" in meaning.roles
            or len({each.driver for each in meaning.parts}) > 1
            or (len(meaning.parts) > 1 and meaning.parts[1].time[0] < meaning.parts[0].time[-1])
        ):
            raise InputError(f"{self._source}: holds several trips at once; stream one at a time")
        if self._clock is None and not self._options.rate:
            for number, values in meaning.numbers.items():
                if values is not None and counts_rows(values) and abs(values[1] - values[0]) != 1:
                    raise InputError(
                        f"{self._source}: column {self._headers[number]} runs like a clock; name "
                        "it with --time, or give the rows per second with --rate"
                    )
        part = meaning.parts[0]
        signals = {
            name: Signal(part.time, each[part.rows]) for name, each in meaning.values.items()
        }
        self.motion_step = motion_step(signals)
        self.guesses = self.guesses or of_kind(meaning.log.notes + part.notes, "guessed")
        return meaning

    def _wanted(self, meaning: Meaning, channels: Sequence[str]) -> list[tuple[Column, float]]:
        """Each channel's column, and what turns it into SI units."""
        wanted = []
        for name in channels:
            if name in meaning.quantities:
                column = meaning.quantities[name].columns[0]
                wanted.append((column, meaning.log.sizes[column.key]))
            else:  # kept as it is, or empty so far
                column, si = self._columns[name], QUANTITY_UNITS.get(name)
                wanted.append((column, column.size_in(si, name) if si else 1.0))
                if channels == ("speed",) and not column.unit:  # nothing can bear m/s out
                    meaning.log.note_guess(name, [column], "m/s")
                    meaning.log.doubt_speed(column, "m/s", np.zeros(1))
                    self.guesses = of_kind(meaning.log.notes, "guessed")
        return wanted

    def _confirm(
        self,
        rows: Sequence[Row],
        options: ReadOptions,
        channels: Sequence[str],
        wanted: Sequence[tuple[Column, float]],
    ) -> bool:
        """Refuse to go on if later rows show other units. Returns whether they are now proven."""
        meaning = self._understand(rows, options)
        pairs = zip(channels, wanted, self._wanted(meaning, channels), strict=True)
        for name, (column, size), (_, new_size) in pairs:
            if new_size != size and (meaning.proven or new_size != 1):
                raise self.error(
                    f"column {column.header} turns out not to be in the unit that its first rows "
                    f"suggested; give it, as in --column '{name}={column.header}:UNIT'"
                )
        return meaning.proven

    def _timed(
        self, rows: Iterator[Row], meaning: Meaning, options: ReadOptions
    ) -> Iterator[tuple[float, Row]]:
        clock = meaning.log.clock
        if clock is None:
            return ((count / (options.rate or 1), row) for count, row in enumerate(rows))
        timed: Iterator[tuple[float, Row]]
        if (size := clock.size) is not None:
            timed = ((self._time(row) * size, row) for row in rows)
        else:
            timed = self._dated(rows, clock.unit, float(clock.seconds[0]))
        if tick := coarse_tick(clock.seconds):
            return _spread(timed, tick, round(tick / meaning.step))
        return timed

    def _dated(self, rows: Iterator[Row], unit: str, time: float) -> Iterator[tuple[float, Row]]:
        """Each text is read beside the one before, which settles midnight and day or month."""
        last = None
        for row in rows:
            self._number, stamp = row.line, str(self._stamp(row)).strip()
            try:
                moment = isoparse(stamp if stamp[4:5] == "-" else "")  # the usual case, quickly
                time = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
            except (ValueError, OverflowError):
                try:
                    both = read_clocks(
                        self._table([[last or stamp], [stamp]], ["t"]), 0, unit, None
                    )
                except InputError as error:
                    raise self.error(f"time {stamp[:40]!r} is not a date or a time") from error
                time += float(np.diff(both[0].seconds)[0])
            last = stamp
            yield time, row

    def _stamp(self, row: Row) -> Any:
        return str(row.cells[self._clock.number]) if self._clock else row.line

    def _time(self, row: Row) -> float:
        assert self._clock is not None
        self._number = row.line
        if not abs(time := self._value(row.cells[self._clock.number], self._clock)) < _LARGEST_TIME:
            raise self.error(f"time must be a number, not {time:g}")
        return time


def _is_clock_text(stamp: str) -> bool:
    return ":" in stamp or "T" in stamp


def _spread(
    timed: Iterator[tuple[float, Row]], tick: float, usual: int
) -> Iterator[tuple[float, Row]]:
    """Rows that share a time are spaced evenly, ``usual`` of them to a ``tick``, as they come."""
    for number, (time, group) in enumerate(groupby(timed, lambda each: each[0])):
        rows: Iterable[Row] = (row for _, row in group)
        first = 0
        if number == 0:  # it may have begun before the stream did
            rows = list(rows)
            first = max(usual - len(rows), 0)
        for place, row in enumerate(rows, first):
            yield time + tick * min(place, usual - 0.5) / usual, row
