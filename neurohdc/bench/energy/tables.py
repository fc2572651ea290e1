"""The energy benchmark's results as tables and sentences, for the page and the terminal."""

from collections.abc import Callable, Iterator, Sequence

from ...report.formats import ReportTable, quantity, times
from ...storage import State
from .plan import OURS

DEVICES = {"loihi": "Loihi", "cpu": "CPU", "gpu": "GPU", "arm": "ARM"}

_NOT_APPLICABLE = "–"


def label(model: State) -> str:
    return f"{model['name']}, {model['window']:g} s".replace(" ", "\N{NO-BREAK SPACE}")


def main_models(results: State) -> list[State]:
    """All but the swept ones, by window."""
    return sorted((m for m in results["models"] if not m["swept"]), key=lambda m: m["window"])


def findings(results: State) -> Iterator[str]:
    """How `OURS` compares with the paper's spiking network and with each rate network."""
    rows = [row for row in results["ratios"] if row["name"] == "hdc-snn"]
    for row in rows + [row for row in results["ratios"] if row["device"] == "arm"]:
        device = DEVICES[row["device"]]
        yield (
            f"{label(row)}: F1 {row['f1']:.3f} against {row['our_f1']:.3f} for {OURS}. On {device} "
            f"it takes {times(row['network'])} the dynamic energy of {OURS} on Loihi, and "
            f"{times(row['with_host'])} with the host's share"
            + ("." if device == "Loihi" else f" ({times(row['same_device'])} with both on ARM).")
        )


def left_out_lines(results: State) -> list[str]:
    return [f"Left out {label(model)}: {model['reason']}" for model in results["left_out"]]


def overview(models: Sequence[State]) -> ReportTable:
    def energy(device: str, part: str) -> Callable[[State], str]:
        def cell(model: State) -> str:
            cost = model["modelled"].get(device)
            return quantity(cost["per_second"][part], "J") if cost else _NOT_APPLICABLE

        return cell

    columns = {
        "F1": lambda model: f"{model['scores']['f1']:.3f}",
        "Loihi alone": energy("loihi", "network_joules"),
        "Loihi + host": energy("loihi", "dynamic_joules"),
        **{DEVICES[name]: energy(name, "dynamic_joules") for name in ("cpu", "gpu", "arm")},
        "CPU latency (measured)": _measured("latency_median_seconds", "s"),
    }
    return _by_model(models, columns)


def scores(models: Sequence[State]) -> ReportTable:
    def settings(model: State) -> str:
        return ", ".join(f"{name}={value}" for name, value in model["params"].items()) or "defaults"

    columns: dict[str, Callable[[State], str]] = {
        "F1": lambda model: f"{model['scores']['f1']:.3f}",
        "Macro F1": lambda model: f"{model['scores']['macro_f1']:.3f}",
        "Trips right": lambda model: (
            "{trips_right} of {trips}".format(**model["scores"]) if model["scores"]["trips"] else ""
        ),
        "Decisions": lambda model: f"{model['scores']['windows']:,}",
        "Inputs": lambda model: str(model["inputs"]),
        "Ran on": lambda model: model["scores"]["backend"],
        "Settings": settings,
    }
    return _by_model(models, columns)


def operations(models: Sequence[State], basis: str) -> ReportTable:
    names = {
        "Synaptic operations": "synops",
        "Effective ACs": "effective_acs",
        "Effective MACs": "effective_macs",
        "Dense operations": "dense_operations",
        "Neuron updates": "neuron_updates",
        "Spikes": "spikes",
        "On the host": "host_operations",
    }
    return _by_model(models, {title: _counted(basis, name) for title, name in names.items()})


def host_operations(models: Sequence[State]) -> ReportTable:
    stages = {"Conditioning": "conditioning", "Encoding": "encoder", "Readout": "readout"}
    columns = {title: _counted("per_second", f"{s}_operations") for title, s in stages.items()}
    return _by_model(models, columns)


def sizes(models: Sequence[State]) -> ReportTable:
    columns: dict[str, Callable[[State], str]] = {
        "Footprint": lambda model: quantity(model["counts"]["footprint_bytes"], "B"),
        "Connection sparsity": lambda model: f"{model['counts']['connection_sparsity']:.3f}",
        "Activation sparsity": lambda model: f"{model['counts']['activation_sparsity']:.3f}",
        "Decisions per second": lambda model: f"{1 / model['hop']:.3g}",
        "Loihi 1 cores": lambda model: str(
            model["counts"].get("chip", {}).get("cores", _NOT_APPLICABLE)
        ),
    }
    return _by_model(models, columns)


def sweep(models: Sequence[State]) -> ReportTable:
    header, rows = overview(models)
    return ReportTable(header[:-1], [row[:-1] for row in rows])


def energies(models: Sequence[State], basis: str) -> ReportTable:
    parts = {
        "Dynamic: network": "network_joules",
        "Dynamic: host": "host_joules",
        "Static: real time": "static_real_time_joules",
        "Static: replayed": "static_replay_joules",
    }
    rows = [
        [label(model) if index == 0 else "", DEVICES[device]]
        + [quantity(cost[basis][part], "J") for part in parts.values()]
        + [quantity(cost[basis]["replay_seconds"], "s")]
        for model in models
        for index, (device, cost) in enumerate(model["modelled"].items())
    ]
    return ReportTable(["Model", "Device", *parts, "Time, replayed"], rows)


def ratios(results: State) -> ReportTable:
    scopes = {
        "Network alone": "network",
        "With the host": "with_host",
        "With static, replayed": "replayed",
        "With static, real time": "real_time",
        "Both on this device": "same_device",
    }
    rows = [
        [label(row), DEVICES[row["device"]], f"{row['f1']:.3f}", f"{row['our_f1']:.3f}"]
        + [times(row[scope]) for scope in scopes.values()]
        for row in results["ratios"]
    ]
    return ReportTable(["Model", "Device", "F1", f"F1 of {OURS}", *scopes], rows)


def sensitivity(results: State) -> ReportTable:
    scopes = {
        "As reported": "network",
        "With SANA-FE's constants": "network_fitted_constants",
        "With keyword spotting's remainder in every step": "network_with_step_overhead",
    }
    rows = [
        [label(row), *(times(row[scope]) for scope in scopes.values())]
        for row in results["ratios"]
        if row["device"] == "loihi"
    ]
    return ReportTable(["Model", *scopes], rows)


def latencies(models: Sequence[State]) -> ReportTable:
    def on_loihi(name: str) -> Callable[[State], str]:
        def cell(model: State) -> str:
            cost = model["modelled"].get("loihi")
            return quantity(cost[name], "s") if cost else _NOT_APPLICABLE

        return cell

    columns = {
        "CPU median (measured)": _measured("latency_median_seconds", "s"),
        "CPU 99th percentile (measured)": _measured("latency_p99_seconds", "s"),
        "CPU decisions per second (measured)": _measured("decisions_per_second", ""),
        "Loihi step (modelled)": on_loihi("step_seconds"),
        "Loihi latency (modelled)": on_loihi("latency_seconds"),
    }
    return _by_model(models, columns)


def deployed_runs(results: State) -> ReportTable:
    rows = []
    for run in results["deployed_runs"]:
        chip, figures = run["chip"], ["not measured on a chip", *[_NOT_APPLICABLE] * 4]
        if chip:
            joules = chip["dynamic_joules"], chip["static_joules"]
            figures = [quantity(chip["seconds"] / chip["steps"], "s")]
            figures += [quantity(part / run["data_seconds"], "J") for part in joules]
            # A packed run idles between its cases, and the board's probes measure that too.
            fed = min(run["steps"] / chip["steps"], 1)
            least, most = (quantity(x / run["data_seconds"], "J") for x in _fed_joules(chip, fed))
            figures += [f"{1 - fed:.1%}", least if least == most else f"{least} to {most}"]
        mismatches = f"{run['mismatches']:,} of {run['spikes']:,}"
        rows.append([run["model"], run["backend"], run["system"], mismatches, *figures])
    header = ["Model", "Backend", "System", "Spikes that differ", "Step", "Dynamic", "Static"]
    return ReportTable([*header, "Idle steps", "Total without them"], rows)


def _fed_joules(chip: State, fed: float) -> tuple[float, float]:
    """Of the share ``fed`` of the steps, if an idle one costs as much as they do, or nothing."""
    total = chip["dynamic_joules"] + chip["static_joules"]
    return total * fed, total


def model_checks(results: State) -> ReportTable:
    rows = [
        [f"{row['workload']}: {row['case']}"]
        + [quantity(row[side], row["unit"]) for side in ("modelled", "measured")]
        + [f"{row['error']:+.1%}"]
        for row in results["model_checks"]
    ]
    return ReportTable(["Workload", "Modelled", "Measured by others", "Error"], rows)


def constants(results: State) -> ReportTable:
    stored = results["constants"]
    groups = {"Loihi 1": stored["loihi"]} | {
        DEVICES[name]: group for name, group in stored["processors"].items()
    }
    units = {"joules": "J", "seconds": "s", "watts": "W"}
    rows = []
    for device, group in groups.items():
        for name, constant in group.items():
            value = quantity(constant["value"], units.get(name.rpartition("_")[2], ""))
            rows.append([f"{device}: {name}", value, constant["source"], constant["note"]])
    return ReportTable(["Constant", "Value", "Source", "Note"], rows)


def _counted(basis: str, name: str) -> Callable[[State], str]:
    def cell(model: State) -> str:
        value = model["counts"][basis][name]
        return quantity(value) if value else _NOT_APPLICABLE

    return cell


def _measured(name: str, unit: str) -> Callable[[State], str]:
    return lambda model: (
        quantity(model["measured"][name], unit) if model["measured"] else _NOT_APPLICABLE
    )


def _by_model(models: Sequence[State], columns: dict[str, Callable[[State], str]]) -> ReportTable:
    rows = [[label(model), *(cell(model) for cell in columns.values())] for model in models]
    return ReportTable(["Model, window", *columns], rows)
