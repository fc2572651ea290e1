"""DNA and its scores as rows and sentences: for spreadsheets, pages and the terminal."""

from collections.abc import Sequence
from pathlib import Path

from ..data.summary import some
from ..data.trip import Trip
from ..dna.embedders.base import SIZE
from ..dna.features import MOTION
from ..dna.model import LEAST_DRIVING_SECONDS, TripDna
from ..storage import State, as_text
from .formats import ReportTable, csv_writer, origin

_LEAKS = {
    "offset": "a sensor offset of 0.5 m/s²",
    "twist": "a mount twisted by 5°",
    "vibration": "0.3 m/s² of vibration above 3 Hz",
    "broadband_noise": "0.1 m/s² of noise at all frequencies",
}


def write_dna_csv(path: str | Path, trips: Sequence[Trip], dna: Sequence[TripDna]) -> None:
    """One row for each segment."""
    with csv_writer(path) as writer:
        writer.writerow(["trip", "driver", "start", "end", *(f"dna_{i}" for i in range(SIZE))])
        for trip, each in zip(trips, dna, strict=True):
            names = [as_text(trip.name), as_text(trip.driver)]
            writer.writerows([*names, s["start"], s["end"], *s["dna"]] for s in segments(each))


def segments(dna: TripDna) -> list[State]:
    columns = (dna.start.round(3), dna.end.round(3), dna.values.astype(float).round(5))
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [{"start": start, "end": end, "dna": values} for start, end, values in rows]


def score_table(summary: State) -> ReportTable:
    """A row for each history and rule, or for each driver that was to be identified."""
    if summary["task"] == "passenger":
        keys = ("auc", "own_flagged", "no_verdict", "recall", "precision", "accuracy")
        header = ["history", "rule", "AUC", "own flagged", "no verdict", *keys[3:]]
        scored = [(h, *each) for h, rules in summary["histories"].items() for each in rules.items()]
        return ReportTable(
            header, [[*names, *(f"{s[k]:.3f}" for k in keys)] for *names, s in scored]
        )
    rows = []
    for index, (name, given) in enumerate(zip(summary["names"], summary["confusion"], strict=True)):
        wrong = {
            summary["names"][i]: count for i, count in enumerate(given) if count and i != index
        }
        rows.append([name, sum(given), given[index], max(wrong, key=wrong.__getitem__, default="")])
    return ReportTable(["driver", "trips", "right", "most often taken for"], rows)


def headline(summary: State) -> str:
    if summary["task"] == "identify":
        return (
            "{trips_right} of {trips} held-out trips right ({trip_accuracy:.1%}), among {drivers} "
            "drivers; {segment_accuracy:.1%} of segments.".format(**summary)
        )
    return (
        "{users} unseen users (history: {history}): AUC {auc:.3f}. With one trip in five a "
        "passenger trip: precision {precision:.3f}, recall {recall:.3f}, accuracy {accuracy:.3f}."
    ).format(**summary)


def channel_remark(channels: Sequence[str], rate: float) -> str:
    others = [name for name in channels if name not in (*MOTION, "speed")]
    warning = " Those besides motion may tell the car rather than the driver." if others else ""
    return f"Channels, at {rate:g} Hz: {', '.join(channels)}.{warning}"


def remarks(summary: State) -> list[str]:
    """What a reader must know about the scores."""
    data = origin(summary["synthetic"])
    found = [
        f"Embedder {summary['kind']}, {data} data, {summary['backend']} backend, folds: "
        f"{len(summary['folds'])}. Training took {summary['training_cpu_seconds']:,.1f} s of CPU "
        f"(measured), and a segment takes {summary['operations_per_segment']:,.0f} operations.",
        channel_remark(summary["channels"], summary["rate"]),
    ]
    if summary.get("split_in_time"):
        found.append(
            f"{len(summary['split_in_time'])} drivers have only one trip, so they are tested on "
            "parts of it. That inflates the score."
        )
    if summary.get("trips_too_short"):
        found.append(
            f"Trips left out, with under {LEAST_DRIVING_SECONDS} s of driving: "
            f"{summary['trips_too_short']}."
        )
    if summary.get("repeated"):
        found.append(f"Left out, since other trips repeat them: {some(summary['repeated'], 5)}.")
    if "baseline_trip_accuracy" in summary:
        share = summary["baseline_trip_accuracy"]
        found.append(f"Always naming the commonest driver gets {share:.1%} of the trips right.")
    if not summary.get("cars_are_shared"):
        found.append("Unless these drivers share cars, driver and car are confounded.")
    leakage = summary.get("leakage", {})
    if "same_car_auc" in leakage:
        found.append(
            f"What is left of the car: AUC {leakage['same_car_auc']:.3f} for telling that two "
            "drivers used the same one (0.5 is nothing)."
        )
    shifts = [
        f"{leakage[f'shift_by_{key}']:.1%} for {cause}"
        for key, cause in _LEAKS.items()
        if f"shift_by_{key}" in leakage
    ]
    if shifts:
        found.append(f"Of the distance to another driver, a trip moves {', '.join(shifts)}.")
    return found
