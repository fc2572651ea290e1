"""Costs against arithmetic done by hand, and against published measurements."""

import pytest

from neurohdc.bench.energy.checks import check_energy_model
from neurohdc.bench.energy.run import compare
from neurohdc.evaluation.energy import Events, Loihi, constants, modelled_costs

RATE_COUNTS = {
    "seconds": 2.0,
    "decisions": 4,
    "effective_macs": 9000,
    "effective_acs": 0,
    "neuron_updates": 1000,
    "host_operations": 500,
}
SPIKING_COUNTS = RATE_COUNTS | {
    "effective_macs": 0,
    "effective_acs": 1500,
    "synops": 2000,
    "spikes": 60,
    "input_spikes": 40,
    "steps": 20,
    "chip": {
        "cores": 2,
        "steps_to_answer": 3,
        "busiest_cores": [
            {"synops": 1600, "neuron_updates": 800, "spikes": 50},
            {"synops": 400, "neuron_updates": 200, "spikes": 10},
        ],
    },
}
CHIP_JOULES = (2000 * 23.6 + 1000 * 81 + 100 * 4.7) * 1e-12


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


def test_loihi_worked_by_hand():
    loihi = modelled_costs(SPIKING_COUNTS)["loihi"]
    step = ((1600 * 3.5 + 800 * 8.4 + 50 * 6.2) / 20 + 113) * 1e-9
    totals = {
        "network_joules": CHIP_JOULES,
        "host_joules": 500 * 0.9e-9,
        "dynamic_joules": CHIP_JOULES + 500 * 0.9e-9,
        "static_real_time_joules": 0.029 * 2,
        "static_replay_joules": 0.029 * 20 * step,
        "replay_seconds": 20 * step,
    }
    assert loihi["per_second"] == close({name: total / 2 for name, total in totals.items()})
    assert loihi["per_decision"] == close({name: total / 4 for name, total in totals.items()})
    assert (loihi["step_seconds"], loihi["latency_seconds"]) == close((step, 3 * step))


@pytest.mark.parametrize(("cores", "nanoseconds"), [(1, 113), (4, 113), (128, 465)])
def test_an_idle_step_lasts_as_long_as_the_published_barrier(cores, nanoseconds):
    assert Loihi.published().step_seconds([Events(0, 0, 0)], 1, cores) == close(nanoseconds * 1e-9)


def test_a_rate_network_is_costed_on_processors_alone():
    costs = modelled_costs(RATE_COUNTS)
    joules = {name: cost["per_second"]["dynamic_joules"] for name, cost in costs.items()}
    assert joules == close({"cpu": 5250 * 8.6e-9, "gpu": 5250 * 0.3e-9, "arm": 5250 * 0.9e-9})
    assert costs["arm"]["per_second"]["static_replay_joules"] == close(2.64 * 5250 / 72.4e6)


def test_ratios_are_to_our_model_at_the_same_window():
    def model(name, window, counts):
        known = {"name": name, "window": window, "swept": False, "scores": {"f1": 0.5}}
        return known | {"counts": counts, "modelled": modelled_costs(counts)}

    ratios = compare(
        [
            model("spiking", 60, SPIKING_COUNTS | {"synops": 9}),
            model("spiking", 6.4, SPIKING_COUNTS),
            model("lstm", 6.4, RATE_COUNTS),
            model("hdc-ann", 30, RATE_COUNTS),
        ]
    )
    assert [(row["name"], row["device"]) for row in ratios] == [
        ("lstm", device) for device in ("cpu", "gpu", "arm")
    ]
    assert ratios[2]["network"] == close(10_000 * 0.9e-9 / CHIP_JOULES)
    assert ratios[2]["with_host"] == close(10_500 * 0.9e-9 / (CHIP_JOULES + 500 * 0.9e-9))
    assert ratios[2]["same_device"] == close(10_500 / 3000)


def test_the_errors_against_the_two_measured_loihi_workloads():
    errors = {(row["workload"], row["case"]): row["error"] for row in check_energy_model()}
    search = 708.5 * 76_800 * 23.6e-12 + 76_800 * 60 * 81e-12
    keyword = 172_800 * 23.6e-12 + 541 * 10 * 81e-12
    wanted = search / 1.33e-3 - 1, keyword / 42e-6 - 1
    found = errors["nearest-neighbour search", "Loihi 1"], errors["keyword spotting", "Loihi 1"]
    assert found == pytest.approx(wanted, abs=1e-3)
    assert found == pytest.approx((0.25, -0.89), abs=0.005)  # as docs/energy.md says


def test_every_constant_names_a_listed_source():
    stored = constants()
    groups = [stored["loihi"], stored["loihi_fitted"]]
    groups += [*stored["processors"].values(), *stored["workloads"].values()]
    cited = {constant["source"] for group in groups for constant in group.values()}
    assert cited == set(stored["sources"])
