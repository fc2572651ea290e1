"""A user's driving style, without the trips on which someone else drove."""

from collections import Counter
from collections.abc import Sequence

from ..backends import get_backend
from ..data.trip import Trip
from ..dna.detectors.detection import RULES
from ..dna.profile import DRIVER, PASSENGER, Profile
from ..models.predict import Failure, TripPredictor
from ..models.style import StyleModel
from ..storage import State


def summarise_user(
    profile: Profile, trips: Sequence[Trip], style: StyleModel | None = None, rule: str = RULES[0]
) -> State:
    """The share of each style in the judged windows of the trips that the user drove.

    ``passenger_trips`` are left out, and so is each of ``undecided_trips``, with its reason.
    With no ``style`` model, each trip gets the packaged one that suits it.
    """
    roles = [verdict.role for verdict in profile.classify(trips, rule)]
    driven = [trip for trip, role in zip(trips, roles, strict=True) if role == DRIVER]
    undecided = [
        {"trip": trip.name, "reason": role}
        for trip, role in zip(trips, roles, strict=True)
        if role not in (DRIVER, PASSENGER)
    ]
    windows, results = Counter[str](), []
    outcomes = TripPredictor(style, get_backend())(driven, [""] * len(driven))
    for trip, outcome in zip(driven, outcomes, strict=True):
        if isinstance(outcome, Failure):
            undecided.append({"trip": trip.name, "reason": outcome.error})
        elif outcome.reason:
            undecided.append({"trip": trip.name, "reason": outcome.reason})
        else:
            results.append(outcome)
            windows.update(window.label for window in outcome.windows if not window.reason)
    classes = results[0].classes if results else ()
    return {
        "user": profile.user,
        "shares": {name: windows[name] / windows.total() for name in classes},
        "driver_trips": [{"trip": result.trip, "label": result.label} for result in results],
        "passenger_trips": [t.name for t, r in zip(trips, roles, strict=True) if r == PASSENGER],
        "undecided_trips": undecided,
        "synthetic": profile.model.synthetic or any(result.synthetic for result in results),
        "licence": next((result.licence for result in results if result.licence), None),
    }
