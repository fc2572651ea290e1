"""Whether NetX and snnTorch agree with our exports, and SLAYER's head against the default one.

python benchmarks/exports.py UAH-DRIVESET-v1 benchmarks/results/exports.json [MODELS_FOLDER]

Trained folds are kept in MODELS_FOLDER, if one is named, and used again.
"""

import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import neurohdc
from neurohdc.backends import get_backend
from neurohdc.backends.verify import compare
from neurohdc.exchange.netx.chain import as_chain
from neurohdc.graph.limits import INPUT_SHIFT
from neurohdc.lava_dl.calls import call
from neurohdc.models.export import export
from neurohdc.models.records import StoredRecipe, machine, save_json

IMPORTERS = "neurohdc.lava_dl.importers"
NETX_STEPS_PER_DRIVER = 300
SNNTORCH_LEAD_IN = 2000


def exported(folds, format_name, folder):
    paths = [str(Path(folder, f"{index}.{format_name}")) for index in range(len(folds))]
    for fold, path in zip(folds, paths, strict=True):
        export(fold.model, path, format_name)
    return paths


def netx_agreement(folds, folder):
    """Every layer's spikes and the output's voltages, as each unseen driver's first trip starts."""
    inputs = [fold.model.network.encode(fold.prediction.cut.windows)[0] for fold in folds]
    inputs = [spikes.cut(0, min(spikes.episodes[1], NETX_STEPS_PER_DRIVER)) for spikes in inputs]
    rows = [spikes.to_raster() for spikes in inputs]
    answer = call(IMPORTERS, "run_netx", paths=exported(folds, "netx", folder), inputs=rows)
    compared = []
    for fold, spikes, rasters, voltages in zip(
        folds, inputs, answer["rasters"], answer["voltages"], strict=True
    ):
        graph = replace(as_chain(fold.model.network.graph()), lags=0)
        ours, theirs = get_backend().run(graph, spikes).outputs, [*rasters[:-1], voltages]
        compared += [
            compare(graph, *each) for each in zip(graph.probes(), ours, theirs, strict=True)
        ]
    return {
        "steps": sum(map(len, rows)),
        "spikes": sum(layer.spikes for layer in compared),
        "mismatches": sum(layer.mismatches for layer in compared),
    }


def snntorch_agreement(folds, folder):
    """The label of every window of each unseen driver, with whole trips run without a reset."""
    coded = [fold.model.network.encode(fold.prediction.cut.windows) for fold in folds]
    inputs = [asdict(spikes) for spikes, _ in coded]
    paths = exported(folds, "nir", folder)
    answer = call(IMPORTERS, "run_snntorch", paths=paths, inputs=inputs, lead_in=SNNTORCH_LEAD_IN)
    same = []
    for fold, (_, spans), raster in zip(folds, coded, answer["rasters"], strict=True):
        counts = np.array([raster[start:stop].sum(axis=0) for start, stop in spans])
        counts *= 2**INPUT_SHIFT
        theirs = fold.model.network.readout(counts, np.diff(spans)[:, 0]).argmax(axis=1)
        same += (theirs == fold.prediction.probabilities.argmax(axis=1)).tolist()
    return {"windows": len(same), "same_label": sum(same)}


def measure(trips, kind, models, scratch):
    """Leave one driver out, at 60 s. The exports are those of the first fold."""
    found = neurohdc.evaluate(trips, StoredRecipe(kind, window=60.0, folder=models), "driver")
    return {
        "f1": {"60": found.f1},
        "synops_per_second": {"60": found.synops_per_second},
        "netx": netx_agreement(found.folds[:1], scratch),
        "snntorch": snntorch_agreement(found.folds[:1], scratch),
    }


if __name__ == "__main__":
    data, out, *kept = sys.argv[1:]
    trips = neurohdc.read_trips(data)
    with tempfile.TemporaryDirectory() as scratch:
        models = kept[0] if kept else scratch
        kinds = {k: measure(trips, k, models, scratch) for k in ("spiking", "spiking-slayer")}
    synthetic = any(trip.synthetic for trip in trips)
    facts = {"synthetic": synthetic, "split": "driver", "seed": 0, "backend": "fast"}
    save_json(out, facts | {"kinds": kinds, "machine": machine("h5py", "nir")})
