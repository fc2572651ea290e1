from dataclasses import replace

from neurohdc import Recipe, evaluate, synthetic_trips
from neurohdc.bench.nested import default_and_rivals, nested_score
from neurohdc.data.conditioning import Feature

RECIPE = Recipe(window=20, params={"n_neurons": 32})
TRIPS = synthetic_trips(drivers=3, minutes=2)


def test_with_one_candidate_it_is_the_plain_score():
    only = {"default": default_and_rivals(RECIPE, TRIPS)["default"]}
    assert nested_score(TRIPS, only)["f1"] == evaluate(TRIPS, RECIPE, "driver").f1


def test_a_driver_has_no_say_in_the_choice_made_for_them():
    """Channel `b` tells the label for all but the first driver, and `a` for the first alone."""
    first, trips = TRIPS[0].driver, []
    for trip in TRIPS:
        told = 0 * trip.time + ("aggressive", "drowsy", "normal").index(trip.label)
        own = trip.driver == first
        trips.append(replace(trip, channels={"a": told * own, "b": told * (not own)}))
    framing = RECIPE.framing(trips)
    candidates = {name: (RECIPE, replace(framing, features=(Feature(name),))) for name in "ab"}
    result = nested_score(trips, candidates)
    assert result["chosen"][first] == "b"
    assert result["f1"] < 0.8
