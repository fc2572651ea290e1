"""The energy benchmark's report."""

from collections.abc import Sequence

from ...backends import get_backend
from ...evaluation.work_counts import TARGET
from ...graph import check_fit
from ...report.cores import core_figure
from ...report.figures import raster_figure
from ...report.formats import origin, quantity
from ...report.page import Page
from ...storage import State
from . import tables
from .checks import unexplained_step_joules
from .figures import breakdown_figure, confusion_figure, folds_figure, frontier_figure
from .plan import OURS
from .run import Scored

_DRAWN_SECONDS = 60
_BASES = {"per_second": "per second of driving", "per_decision": "per decision"}
_SPLITS = {
    "driver": "Every score is on drivers that the model never saw.",
    "trip": "The drivers are not known apart, so scores are on unseen trips, not unseen drivers.",
    "time": "There is one trip, so scores are on unseen blocks of its time, not unseen drivers.",
}


def energy_page(results: State, scored: Sequence[Scored]) -> Page:
    """``scored`` gives the trained models, for their rasters and their use of cores."""
    page = Page("Accuracy, latency and energy")
    models = tables.main_models(results)
    _summary(page, results, models)
    _energy(page, results, models)
    _operations(page, models)
    _latency(page, results, models)
    _accuracy(page, results, models)
    _on_the_chip(page, results, scored)
    _trust(page, results)
    _appendix(page, results, models)
    return page


def _summary(page: Page, results: State, models: list[State]) -> None:
    hours = models[0]["counts"]["seconds"] / 3600
    page.text(
        f"{results['trips']} {origin(results['synthetic'])} trips, "
        f"{hours:.1f} hours in all. {_SPLITS[results['split']]} Operations are counted. Energy is "
        "modelled from published Loihi 1 and processor constants, not measured on a chip, unless "
        "a figure says otherwise."
    )
    if results["preset"] == "quick":
        page.text("This is the quick preset: a smoke test, with too little training to compare by.")
    page.bullets([*tables.findings(results), *tables.left_out_lines(results)])
    page.text(
        "These ratios compare the work that the networks do, not what a board would draw: in real "
        "time static power is far larger, and the model was ten times too low on a measured small "
        "network that waits on its host. See “How far to trust the energy model”."
    )
    page.table(
        tables.overview(models),
        "Weighted F1, modelled dynamic energy per second of driving, and the median latency at "
        "batch 1. All but “Loihi alone” include the host's share.",
    )
    page.heading("F1 against energy")
    page.figure(
        frontier_figure(results["models"]),
        "Up and to the left is better. Lines run over network sizes, labelled with the smallest "
        "and the largest number of neurons; each point is one seed. The host beside a Loihi is an "
        "ARM core.",
    )


def _energy(page: Page, results: State, models: list[State]) -> None:
    page.heading("Energy (modelled)")
    page.figure(
        breakdown_figure(models),
        "In real time a device idles between samples, and static energy outweighs all else. "
        "Replayed at full speed, it draws static power only while it computes. Beside a Loihi, "
        "the host's own static power and time are not counted.",
    )
    if results["ratios"]:
        page.table(
            tables.ratios(results),
            f"Each model's energy over that of {OURS} on Loihi, at the same window. Above 1×, "
            f"{OURS} takes less. Ratios to a CPU, GPU or ARM owe much to the device, so the last "
            "column puts both models on the same one: dynamic energy, with the host's share. "
            "The static columns flatter Loihi, which needs a host that draws static power too.",
        )


def _operations(page: Page, models: list[State]) -> None:
    page.heading("Operations (counted)")
    page.text(
        "A synaptic operation is a spike reaching a deployed synapse, whatever its weight. "
        "Effective and dense operations, footprint and sparsity follow NeuroBench. Totals over "
        "all time steps of the test trips are divided by their length, or by their decisions."
    )
    for basis, words in _BASES.items():
        page.table(tables.operations(models, basis), f"Operations {words}.")
    page.table(tables.host_operations(models), "The host's operations per second of driving.")
    page.table(tables.sizes(models), "The footprint holds every weight matrix whole, zeros too.")


def _latency(page: Page, results: State, models: list[State]) -> None:
    machine = results["machine"]
    load = machine["load_average"]
    page.heading("Latency")
    page.table(
        tables.latencies(models),
        f"CPU: {machine['processor']}, {machine['cores']} cores"
        + ("" if load is None else f", at a load average of {load:.1f}")
        + ". Latency is one call of predict on one window, conditioning and encoding included, "
        "in which a spiking model also loads its graph; throughput is on whole trips. "
        "Loihi: from a window's last sample to its answer, on the "
        "chip alone, without the host's input and output.",
    )


def _accuracy(page: Page, results: State, models: list[State]) -> None:
    page.heading("Accuracy")
    page.table(
        tables.scores(models),
        "Spiking models are scored as their integer networks. Nine inputs are the paper's raw "
        "channels. The defaults of our kinds were chosen on the folds of UAH-DriveSet, so their "
        "scores on that set are a little optimistic.",
    )
    held_out = {"driver": "driver", "trip": "group of trips", "time": "block"}[results["split"]]
    page.figure(folds_figure(models), f"Weighted F1 on each held-out {held_out}.")
    page.figure(confusion_figure(models), "Decisions, shaded by their share of the true class.")


def _on_the_chip(page: Page, results: State, scored: Sequence[Scored]) -> None:
    shown: dict[str, Scored] = {}
    for one in scored:
        if "chip" in one.record["counts"]:
            shown.setdefault(one.model.kind, one)
    if shown:
        page.heading("Spikes and cores")
    for kind, one in shown.items():
        network, framing = one.model.network, one.model.framing
        graph, cut = network.graph(TARGET), framing.cut(one.trips[:1])
        spikes, spans = network.encode(cut.windows)
        last = max(int((cut.end <= cut.start[0] + _DRAWN_SECONDS).sum()) - 1, 0)
        steps = int(spans[last, 1])
        rasters = get_backend().run(graph, spikes.cut(0, steps)).outputs
        layers = {layer.name: raster for layer, raster in zip(graph.layers, rasters, strict=True)}
        page.figure(
            raster_figure(layers, steps / (cut.end[last] - cut.start[0]), kind),
            f"Spikes of {kind} in {steps:,} steps at the start of a held-out trip, on the fast "
            "simulator, against seconds of driving.",
        )
        page.figure(core_figure(check_fit(graph)), f"The cores that {kind} needs.")

    page.heading("Deployed runs")
    if results["deployed_runs"]:
        page.table(
            tables.deployed_runs(results),
            "A chip measures energy for its whole board, with the input and output of its host. "
            "It is given per second of driving, replayed.",
        )
    else:
        page.text("None was given. Pass the measurement.json of a deployed run as --measurement.")


def _trust(page: Page, results: State) -> None:
    page.heading("How far to trust the energy model")
    page.text(
        "It charges for events alone. That is close for a busy chip, and far too low for a small "
        "network whose steps wait on the host, as these would. The keyword spotter's firing rate "
        "is not published; 10% of its neurons in each step is assumed."
    )
    page.table(
        tables.model_checks(results),
        "No constant was fitted to these. Keyword spotting on Loihi is the published 270 µJ, less "
        "the power that persists after the run.",
    )
    if (table := tables.sensitivity(results)).rows:
        page.table(
            table,
            f"Dynamic energy on the chip over that of {OURS}, under other assumptions. The last "
            f"adds to every step the {quantity(unexplained_step_joules(), 'J')} that the "
            "model cannot explain in keyword spotting.",
        )


def _appendix(page: Page, results: State, models: list[State]) -> None:
    for basis, words in _BASES.items():
        page.heading(f"Every device, {words} (modelled)")
        page.table(tables.energies(models, basis))
    swept = [model for model in results["models"] if model["swept"]]
    if swept:
        page.heading("Every size")
        page.table(tables.sweep(swept), "Modelled dynamic energy per second of driving.")
    page.heading("Constants and sources")
    page.table(tables.constants(results))
    page.bullets(
        f"{name}: {source['title']}. {source['note']}"
        for name, source in results["constants"]["sources"].items()
    )
