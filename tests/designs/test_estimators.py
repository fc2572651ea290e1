"""Designs as a user meets them: their input, their heads, and their way to a chip."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from neurohdc import DesignClassifier, DesignEncoder, export, hdc, import_graph, simulate
from neurohdc.cli.main import main
from neurohdc.designs import (
    Design,
    Fractional,
    Key,
    Levels,
    Position,
    Symbols,
    bind,
    bundle,
    delay,
    ngrams,
    permute,
    record,
)
from neurohdc.errors import InputError

TEXTS = ["the cat and the dog", "le chat et le chien", "die katze und der hund"]
LANGUAGES = ["en", "fr", "de"]
TABLE = pd.DataFrame({"size": [1.0, 2, 8, 9] * 3, "colour": ["red", "blue"] * 6})
KINDS = ["a", "b", "c", "d"] * 3


def test_text_and_sequences_of_any_symbols_are_alike():
    vectors = DesignEncoder(dim=64).fit_transform(TEXTS)
    for form in ([list(text) for text in TEXTS], pd.Series(TEXTS, [7, 8, 9]), np.array(TEXTS)):
        assert np.array_equal(DesignEncoder(ngrams(Symbols()), 64).fit_transform(form), vectors)
    for cases in ([t.split() for t in TEXTS], [t.encode() for t in TEXTS], np.eye(3, 9, dtype=int)):
        model = DesignClassifier(Symbols() * Position(), 256).fit(cases, LANGUAGES)
        assert model.predict(cases).tolist() == LANGUAGES


def test_an_accent_counts_alike_however_it_was_typed():
    joined, apart = DesignEncoder(dim=64).fit(["caf\xe9s"]).transform(["caf\xe9s", "cafe\u0301s"])
    assert np.array_equal(joined, apart)


@pytest.mark.parametrize("design", [None, record({"size": Fractional(), "colour": Symbols()})])
def test_a_table_mixes_text_and_numbers_and_is_read_by_name(design):
    model = DesignClassifier(design, 256).fit(TABLE, KINDS)
    assert model.predict(TABLE[["colour", "size"]].assign(more=0)).tolist() == KINDS
    assert model.predict([[100, "red"], [-5, "blue"]]).tolist() == ["c", "b"]
    with pytest.raises(InputError, match="lacks the column 'size'"):
        model.predict(TABLE[["colour"]])


def test_levels_and_fractional_binding_have_their_kernels():
    values = np.linspace(0, 4, 9)[:, None]
    for part, truth in (
        (Levels(9, 0, 4), np.linspace(1, 0, 9)),
        (Fractional(2, 9, 0, 4), np.sinc(values[:, 0] / 2)),
    ):
        vectors = DesignEncoder(part, 8192, None).fit_transform(values)
        assert hdc.similarity(vectors, vectors[0]) == pytest.approx(truth, abs=0.03)


def test_a_rare_flag_keeps_a_level_of_its_own():
    table = np.eye(200, 1)
    rare, usual = DesignEncoder(Levels(), 1024).fit_transform(table)[:2]
    assert hdc.similarity(rare, usual) < 0.7


def test_a_record_can_be_taken_apart_with_the_algebra():
    fields = {"size": Levels(4), "colour": Symbols()}
    rows, key, colours = (
        DesignEncoder(design, 1024).fit_transform(TABLE)
        for design in (record(fields), Key("colour"), Symbols("colour"))
    )
    memory = hdc.CleanupMemory({"red": colours[0], "blue": colours[1]})
    assert memory.recall_many(hdc.unbind(rows, key))[0] == TABLE.colour.tolist()


def test_classes_and_letters_come_later_in_any_order(tmp_path):
    at_once = DesignClassifier(dim=256, refinements=0).fit(TEXTS, LANGUAGES)
    in_turn = DesignClassifier(dim=256, refinements=0).partial_fit(TEXTS[2:], LANGUAGES[2:])
    assert in_turn.predict(TEXTS).tolist() == ["de"] * 3
    in_turn.partial_fit(TEXTS[1:2], LANGUAGES[1:2]).save(tmp_path / "two")
    in_turn = DesignClassifier.load(tmp_path / "two").partial_fit(TEXTS[:1], LANGUAGES[:1])
    assert in_turn.decision_function(TEXTS) == pytest.approx(at_once.decision_function(TEXTS), 1e-4)


def test_a_listed_class_is_not_predicted_before_it_has_a_case():
    model = DesignClassifier(dim=64).partial_fit(TEXTS[:2], LANGUAGES[:2], LANGUAGES)
    assert model.predict_proba(TEXTS)[:, model.classes_ == "de"].max() == 0


def test_refinement_learns_what_means_cannot_and_survives_a_new_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 1)) + rng.normal(0, 0.15, (900, 6))
    y = np.where(np.arange(900) % 3 == 2, 2, X[:, 0] > X[:, 1])
    X[y == 2, 2] += 1.5
    old, new, test = (
        (y < 2) & (np.arange(900) < 700),
        (y == 2) & (np.arange(900) < 700),
        slice(700, None),
    )
    design = record(Fractional(2, 128, -4, 5))

    def score(**settings):
        model = DesignClassifier(design, 512, backend="host", **settings)
        return model.fit(X[old], y[old]).partial_fit(X[new], y[new]).score(X[test], y[test])

    at_once = DesignClassifier(design, 512, backend="host").fit(X[old | new], y[old | new])
    plain = score(refinements=0)
    assert at_once.score(X[test], y[test]) > plain + 0.2
    assert score() > plain + 0.05


def test_a_nested_design_is_saved_whole(tmp_path):
    design = (
        ngrams(record({0: Levels(4, 0, 1), 1: delay(Symbols(name="s"))}), 2, 3) * permute(Key("k"))
        + Position()
        + Fractional(0.5, column=-1)
    )
    assert Design.from_state(design.to_state()) == design
    X = np.random.default_rng(0).integers(3, size=(6, 2, 9))
    encoder = DesignEncoder(design, 32, random_state=None).fit(X)
    encoder.save(tmp_path / "saved")
    assert np.array_equal(DesignEncoder.load(tmp_path / "saved").transform(X), encoder.transform(X))


def test_the_tools_find_the_graph(tmp_path):
    model, path = DesignClassifier(dim=32).fit(TEXTS, LANGUAGES), tmp_path / "model.npz"
    model.save(path)
    export(DesignEncoder(dim=32).fit(TEXTS), tmp_path / "model.nir", "nir")
    spikes = model.network_.encode(TEXTS)[0]
    voltages = simulate(model.network_.graph(), spikes).output
    assert voltages.any()
    for source in (model, path):
        assert np.array_equal(simulate(import_graph(source), spikes).output, voltages)
    result = CliRunner().invoke(main, ["check", "--model", str(path)])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bind(np.zeros(4), np.zeros(4)), "neurohdc.hdc has the operations on arrays"),
        (lambda: Symbols() * 2, "expected a design"),
        (lambda: bundle(), "at least one"),
        (lambda: ngrams(Symbols(), 0), "n must be an integer from 1"),
        (lambda: ngrams(ngrams(ngrams(Symbols(), 64), 64), 64), "at most 16,384 parts"),
        (lambda: Levels(low=3), "both low and high"),
        (lambda: DesignEncoder("trigrams").fit(TEXTS), "design must be built"),
        (lambda: DesignEncoder(phases=5).fit(TEXTS), "phases must be"),
        (lambda: DesignEncoder().fit(TEXTS[0]), "a list of cases"),
        (lambda: DesignEncoder().fit([*TEXTS, ""]), "case 3 is ''"),
        (lambda: DesignEncoder().fit([*TEXTS, np.nan]), "case 3 is nan"),
        (lambda: DesignEncoder().fit(pd.DataFrame({"text": TEXTS})).transform(TEXTS), "a table"),
        (lambda: DesignEncoder(Levels()).fit(TEXTS), "reads numbers.*use Symbols"),
        (lambda: DesignEncoder(Levels()).fit(np.ones((2, 3, 4))), "must name one"),
        (lambda: DesignEncoder(Levels(column="age")).fit(TABLE), "no column 'age'.*size, colour"),
        (lambda: DesignEncoder(ngrams(record())).fit(TABLE), "each row of a table is one step"),
        (lambda: DesignEncoder().fit(TEXTS).transform([[1, 2, 3]]), "has symbols like"),
        (lambda: DesignEncoder().fit([[1, "a"], [None, "b"]]), "none missing"),
        (lambda: DesignClassifier(dim=8).fit(TEXTS, LANGUAGES).partial_fit(["abc"], [1]), "labels"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
