from dataclasses import dataclass, field

import numpy as np
import pytest

from neurohdc.errors import InputError
from neurohdc.state import NOT_STORED, UNLESS_DEFAULT, Storable


@dataclass
class Part:
    size: int

    def check_parts(self):
        if self.size < 1:
            raise InputError("it is empty")


@dataclass
class Whole(Storable):
    parts: tuple[Part, ...]
    head: Part | np.ndarray | None = field(metadata={"key": "top"})
    gain: float = field(default=1.0, metadata=UNLESS_DEFAULT)
    note: str = field(default="", metadata=NOT_STORED)


def test_the_fields_say_what_is_stored():
    state = Whole((Part(2),), Part(3), note="not kept").to_state()
    assert state == {"parts": [{"size": 2}], "top": {"size": 3}}
    assert Whole.from_state(state) == Whole((Part(2),), Part(3))
    assert Whole.from_state(Whole((), None, 0.5).to_state()) == Whole((), None, 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parts": [{"size": 0}]}, "it is empty"),
        ({"parts": [{"size": 1.5}]}, "size cannot be 1.5"),
        ({"top": np.array([np.nan])}, "top cannot be"),
        ({"gain": np.inf}, "gain cannot be inf"),
    ],
)
def test_a_wrong_value_is_named(change, message):
    with pytest.raises(InputError, match=message):
        Whole.from_state({"parts": [], "top": None} | change)
