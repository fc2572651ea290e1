from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ._backend import backend_options, target_option
from ._data import Data, data_options
from ._options import model_option
from ._output import json_option, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ..backends import Backend


@click.command("predict")
@data_options
@model_option
@backend_options
@target_option
@json_option
def command(
    data: Data, model_path: Path, backend: Backend, target: str | None, as_json: bool
) -> None:
    """Tell the style of each trip, and over time."""
    from ..models.style import StyleModel

    model = StyleModel.load(model_path)
    trips = data.read()
    with progress_bar("Predicting") as progress:
        prediction = model.predict(trips, backend, target, progress)
    cut, labels = prediction.cut, prediction.labels
    results = [
        {
            "trip": trips[trip].name,
            "label": label,
            "windows": [
                {
                    "start": round(cut.start[i], 3),
                    "end": round(cut.end[i], 3),
                    "label": labels[i],
                    "confidence": round(prediction.probabilities[i].max(), 4),
                }
                for i in (cut.trip == trip).nonzero()[0]
            ],
        }
        for trip, label in prediction.trip_labels.items()
    ]
    if as_json:
        print_json(
            {
                "backend": prediction.backend,
                "steps_per_second": prediction.steps_per_second,
                "synthetic": model.synthetic,
                "trips": results,
            }
        )
        return
    print_table(
        ["trip", "style", *model.classes],
        (
            [trips[trip].name, label]
            + [f"{(labels[cut.trip == trip] == name).mean():.0%}" for name in model.classes]
            for trip, label in prediction.trip_labels.items()
        ),
    )
    trained = "; the model was trained on synthetic driving" if model.synthetic else ""
    click.echo(f"Ran on the {prediction.backend} backend{trained}.")
