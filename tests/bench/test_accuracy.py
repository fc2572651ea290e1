import numpy as np
import pytest

from neurohdc import Recipe, evaluate
from neurohdc.bench.accuracy import archive_scores, driving_scores


def test_driving_scores_are_those_of_evaluate(trips):
    params = {"n_neurons": 64}
    (row,) = driving_scores(trips, [Recipe(params=params)], seeds=[3])
    assert row["f1"] == evaluate(trips, Recipe(params=params, seed=3)).f1
    assert row["synthetic"]


def test_archive_sets_are_scored_on_their_test_files(tmp_path):
    pytest.importorskip("aeon")
    rng = np.random.default_rng(0)
    for part, labels in (("TRAIN", "ab"), ("TEST", "ba")):
        cases = (rng.normal(size=20) + 9 * np.sin(np.arange(20)) * (n % 2) for n in range(12))
        lines = [f"{','.join(map(str, case))}:{labels[n % 2]}" for n, case in enumerate(cases)]
        (tmp_path / f"Swapped_{part}.ts").write_text(
            "\n".join(["@classLabel true a b", "@data", *lines])
        )
    expected = {"set": "Swapped", "seeds": [0], "spiking": [0], "minirocket": [0]}
    assert archive_scores(tmp_path, seeds=[0]) == [expected]
