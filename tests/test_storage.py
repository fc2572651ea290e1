import json
from pathlib import Path

import numpy as np
import pytest

from neurohdc import storage
from neurohdc.errors import InputError
from neurohdc.storage import atomic_write, load_state, save_state

STATE = {"name": "é", "parts": [{"weights": np.arange(600, dtype=np.int8)}, None, np.float32(0.5)]}


@pytest.fixture
def path(tmp_path):
    save_state(tmp_path / "stored", "model", 1, STATE)
    return tmp_path / "stored"


def load(path):
    return load_state(path, "model", 1, dict)


def test_state_comes_back_whole(path):
    np.testing.assert_equal(load(path), STATE)
    assert load(path)["parts"][0]["weights"].dtype == np.int8


def test_any_damage_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in range(0, len(whole), 3):
        flipped = bytearray(whole)
        flipped[place] ^= int(rng.integers(1, 256))
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                np.testing.assert_equal(load(path), STATE)
            except InputError:
                refused += 1
    assert refused > len(whole) // 2


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_a_pickle_inside_is_never_run(tmp_path):
    header = json.dumps({"format": "model", "version": 1, "state": {"x": {"$array": "trap"}}})
    trap = np.array([Trap(tmp_path / "ran")])
    np.savez(tmp_path / "bad.npz", header=np.frombuffer(header.encode(), np.uint8), trap=trap)
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "bad.npz")
    assert not (tmp_path / "ran").exists()


def test_other_formats_versions_and_sizes_are_named(path, monkeypatch):
    with pytest.raises(InputError, match="holds a neurohdc model, not a profile"):
        load_state(path, "profile", 1, dict)
    save_state(path, "model", 2, STATE)
    with pytest.raises(InputError, match="newer neurohdc"):
        load(path)
    monkeypatch.setattr(storage, "MAX_STORED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to more than"):
        load(path)


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(path):
    def write_half():
        with atomic_write(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    np.testing.assert_equal(load(path), STATE)
    assert list(path.parent.iterdir()) == [path]
