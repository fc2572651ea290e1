from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from ...errors import InputError
from ..options.abstention import abstain_option, optional_model_options
from ..options.backend import target_option
from ..options.data import column_option, parse_data, time_option

if TYPE_CHECKING:
    from ...data.readers.live_rows import LiveRows
    from ...models.resampled_stream import ResampledStream
    from ...models.style import Decision, StyleModel

_SOURCE = "standard input"


@click.command("stream")
@optional_model_options
@abstain_option
@time_option
@click.option(
    "--rate",
    type=float,
    metavar="HZ",
    help="Rows per second, if they have no time.  [default: the model's rate]",
)
@click.option(
    "--confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="End a window as soon as a class has this probability, and start the next there.",
)
@column_option
@target_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(
    model: StyleModel | None,
    abstain: bool,
    time: str | None,
    rate: float | None,
    confidence: float | None,
    columns: tuple[str, ...],
    target: str | None,
) -> None:
    """Decide live: samples on standard input, JSON Lines on standard output.

    The samples are in the car's frame, as `convert` writes them: CSV with a header, or one JSON
    object on each line. A decision is printed as soon as its window ends.
    """
    from ...data.options import ReadOptions
    from ...data.readers.live_rows import LiveRows
    from ...models.pretrained import pretrained_for_channels
    from ...models.resampled_stream import ResampledStream

    options = ReadOptions(**parse_data((), columns, time=time, rate=rate).options)
    rows = LiveRows(sys.stdin.buffer, _SOURCE, options)
    model = model or pretrained_for_channels(rows.channels)
    decided = False
    stream = ResampledStream(model, target, abstain, confidence)
    for decision in _decisions(rows, model, stream, abstain):
        if model.licence and not decided:
            click.echo(model.licence, err=True)
        decided = True
        click.echo(json.dumps(decision._asdict()))
    if not decided:
        raise InputError(
            f"{_SOURCE}: ended before one window of {model.framing.window:g} s without a gap"
        )


def _decisions(
    rows: LiveRows, model: StyleModel, stream: ResampledStream, abstain: bool
) -> Iterator[Decision]:
    from ...models.abstention import why_speed_is_doubted

    samples = rows.read(stream.channels, model.framing.window, model.framing.rate)
    unsure = ""
    for count, (time, values) in enumerate(samples):
        try:
            if count == 0:
                stream.refuse_slow_step(rows.motion_step)
                for guess in rows.guesses:
                    click.echo(f"Guessed: {guess}", err=True)
                if abstain and model.limits and model.limits.needs_unit:
                    unsure = why_speed_is_doubted(rows.guesses)
            decisions = stream.push(values, time)
        except InputError as error:
            raise rows.error(error) from error
        yield from _declined(decisions, unsure)
    yield from _declined(stream.finish(), unsure)


def _declined(decisions: list[Decision], reason: str) -> list[Decision]:
    if not reason:
        return decisions
    return [each.of(each.start, each.end, (), [], reason) for each in decisions]
