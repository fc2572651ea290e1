"""The words for what was read, which are those of driving only where it is driving."""

from collections.abc import Iterable
from typing import NamedTuple

_OF_A_CAR = frozenset({"longitudinal", "lateral", "yaw_rate", "lane_offset", "time_to_impact"})


class Terms(NamedTuple):
    trip: str
    driver: str
    style: str

    def trips(self, count: int, adjective: str = "") -> str:
        """
        >>> DRIVING.trips(1), GENERAL.trips(1200, "real")
        ('1 trip', '1,200 real recordings')
        """
        return " ".join(filter(None, [f"{count:,}", adjective, self.trip + "s" * (count != 1)]))


DRIVING = Terms("trip", "driver", "style")
GENERAL = Terms("recording", "subject", "label")


def terms_for(channels: Iterable[str]) -> Terms:
    names = set(channels)
    return DRIVING if names & _OF_A_CAR or names == {"speed"} else GENERAL
