"""The energy model beside published measurements. No constant was fitted to them."""

from itertools import pairwise

from ...evaluation.energy import Events, Loihi, Processor, constants, values
from ...storage import State

_SEARCH, _KEYWORD = "nearest-neighbour search", "keyword spotting"


def check_energy_model() -> list[State]:
    """One row for each measured figure: what the model gives, and its relative ``error``."""
    search, keyword = _workload("search"), _workload("keyword")
    published, fitted = Loihi.published(), Loihi.fitted()

    # A query makes few output spikes, and their number is not published.
    inputs, neurons, cores = search["input_spikes"], search["neurons"], search["cores"]
    query = Events(inputs * neurons, neurons * search["steps"], inputs)
    one_core = Events(query.synops / cores, query.neuron_updates / cores, 0)
    search_step = published.step_seconds([one_core], search["steps"], cores)

    layers = _keyword_layers(keyword["firing_share"])
    keyword_step = published.step_seconds(layers, keyword["steps"], len(layers))
    rows = [
        (_SEARCH, "Loihi 1", "J", published.joules(query), search["joules"]),
        (_SEARCH, "Loihi 1, SANA-FE's constants", "J", fitted.joules(query), search["joules"]),
        (_SEARCH, "Loihi 1, time of a step", "s", search_step, search["step_seconds"]),
        *(
            (_KEYWORD, case, "J", sum(map(loihi.joules, events)), keyword["joules"])
            for case, loihi, events in (
                ("Loihi 1", published, layers),
                ("Loihi 1, SANA-FE's constants", fitted, layers),
                ("Loihi 1, if all neurons always fired", published, _keyword_layers(1)),
            )
        ),
        (_KEYWORD, "Loihi 1, time of a step", "s", keyword_step, keyword["step_seconds"]),
    ]
    operations = sum(sources * size + size for sources, size in pairwise(keyword["layers"]))
    for name in constants()["processors"]:
        joules = operations * Processor.named(name).operation_joules
        rows.append((_KEYWORD, f"{name.upper()}, batch 1", "J", joules, keyword[f"{name}_joules"]))
    return [
        {"workload": workload, "case": case, "unit": unit, "modelled": ours, "measured": theirs}
        | {"error": ours / theirs - 1}
        for workload, case, unit, ours, theirs in rows
    ]


def unexplained_step_joules() -> float:
    """What keyword spotting took in each step beyond the model's figure."""
    keyword = _workload("keyword")
    modelled = sum(map(Loihi.published().joules, _keyword_layers(keyword["firing_share"])))
    return (keyword["joules"] - modelled) / keyword["steps"]


def _workload(name: str) -> State:
    return values(constants()["workloads"][name])


def _keyword_layers(firing_share: float) -> list[Events]:
    """What each layer does in one inference, with the spikes that reach it."""
    keyword = _workload("keyword")
    spikes_each = firing_share * keyword["steps"]
    return [
        Events(spikes_each * sources * size, keyword["steps"] * size, spikes_each * sources)
        for sources, size in pairwise(keyword["layers"])
    ]
