"""A file with any one value changed is refused on loading, or works without a traceback."""

import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support.estimators import ALIKE, EVERY_ESTIMATOR, X, answer, fitted, y

from neurohdc import DnaModel, NeurohdcError, Stream, StyleModel, Trip
from neurohdc.dna.detectors.detection import Detector
from neurohdc.errors import InputError
from neurohdc.graph import check_fit
from neurohdc.models.export import host_description
from neurohdc.models.trip_model import TripModel

FOLDER = Path(__file__).parent / "version-1"
VALUES = [None, "x", "", -1, 0, 1, 3, 0.5, 10**9, 10**30, 1e300, np.nan, True, [], [1], {}]
ARRAY_CHANGES = [
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array[:0],
    lambda array: array[None],
    lambda array: np.concatenate([array, array]),
    lambda array: array.astype(str),
    lambda array: array * np.nan,
    lambda array: array.astype(float),
    lambda array: array * 0,
]
CHANGES_OF_EACH = 2
TIME = np.arange(700) / 10
TRIP = Trip(
    "weaving",
    10,
    TIME,
    {"speed": 25 + np.sin(TIME / 9)}
    | {name: np.sin(TIME / 2) / 9 for name in ("longitudinal", "lateral", "yaw_rate")},
)


def places(node):
    """Each container in a header, with each of its keys. Of a long list, only the ends."""
    keys = list(node) if isinstance(node, dict) else sorted({0, len(node) - 1} if node else ())
    for key in keys:
        yield node, key
        if isinstance(node[key], list) or (
            isinstance(node[key], dict) and "$array" not in node[key]
        ):
            yield from places(node[key])


def mutations(source, target):
    """Write ``target`` again and again, each time with one change, and say which."""
    rng, members = np.random.default_rng(0), dict(np.load(source))
    header = json.loads(members.pop("header").tobytes())

    def write(**changed):
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(target, header=text, **members | changed)

    for node, key in list(places(header)):
        original = node[key]
        for index in rng.permutation(len(VALUES))[:CHANGES_OF_EACH]:
            node[key] = VALUES[index]
            write()
            yield f"{key} = {VALUES[index]!r}"
        node[key] = original
        if isinstance(original, dict) and (member := original.get("$array")):
            for index in rng.permutation(len(ARRAY_CHANGES))[:CHANGES_OF_EACH]:
                write(**{member: ARRAY_CHANGES[index](members[member])})
                yield f"{key}: array change {index}"
        whole = node.copy()
        del node[key]
        write()
        yield f"without {key}"
        node.clear()
        (node.update if isinstance(node, dict) else node.extend)(whole)


def assert_refused_or_usable(source, target, load, use):
    use(load(source))
    tracebacks, refused = [], 0
    for change in mutations(source, target):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                loaded = load(target)
            except InputError:
                refused += 1
                continue
            try:
                use(loaded)
            except NeurohdcError:
                pass  # such as a model that is now for another channel
            except Exception as error:
                tracebacks.append(f"{change}: {error!r:.150}")
    assert not tracebacks, "\n".join(tracebacks)
    assert refused > 20


def test_a_style_model(tmp_path):
    def use(model):
        for target in model.network.graphs:
            prediction = model.predict([TRIP], target=target)
        assert np.isfinite(prediction.probabilities).all()
        json.dumps([prediction.decisions(), prediction.trip_labels, model.digest()])
        model.evidence(prediction)
        Stream(model)

    assert_refused_or_usable(FOLDER / "style.npz", tmp_path / "m.npz", StyleModel.load, use)


def test_a_model_on_its_way_to_a_chip(tmp_path):
    def use(model):
        check_fit(model.network.graph())
        host_description(model)
        model.network.run(model.framing.cut([TRIP]).windows)

    load = partial(TripModel.load, spiking=True)
    assert_refused_or_usable(FOLDER / "style.npz", tmp_path / "m.npz", load, use)


def test_a_dna_model(tmp_path):
    def use(model):
        (dna,) = model.embed([TRIP])
        assert model.name
        Detector(model.background, [dna.values + shift for shift in np.eye(4, 50)])

    assert_refused_or_usable(FOLDER / "dna.npz", tmp_path / "m.npz", DnaModel.load, use)


@pytest.mark.parametrize("name", [one for one in EVERY_ESTIMATOR if one.values[0] not in ALIKE])
def test_an_estimator(name, tmp_path):
    def use(estimator):
        assert np.isfinite(answer(estimator, X[:3])).all()
        if name != "lstm" and hasattr(estimator, "partial_fit"):
            estimator.partial_fit(X[:3], y[:3])

    fitted(name).save(tmp_path / "whole.npz")
    load = type(fitted(name)).load
    assert_refused_or_usable(tmp_path / "whole.npz", tmp_path / "changed.npz", load, use)
