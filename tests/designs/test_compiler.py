"""Random nested designs: the equations, the host and the spiking graph give the same vectors."""

import numpy as np
import pytest

from neurohdc import DesignClassifier, DesignEncoder, hdc
from neurohdc.designs import (
    Fractional,
    Key,
    Levels,
    Position,
    Symbols,
    bind,
    bundle,
    delay,
    host,
    ngrams,
    permute,
    record,
)
from neurohdc.designs.operations import Bind, Bundle, Delay, NGrams, Permute, Record
from neurohdc.errors import GraphError
from neurohdc.graph import check_fit

DIM = 13


def random_design(rng, depth):
    column, kind = int(rng.integers(2)), rng.integers(6) if depth else -1
    if kind < 0:
        leaves = Symbols(column), Levels(12, column=column), Fractional(column=column)
        return (*leaves, Position(3), Key(column))[rng.integers(5)]
    parts = [random_design(rng, rng.integers(depth)) for _ in range(rng.integers(2, 5))]
    return (
        bind(parts),
        bundle(parts),
        permute(parts[0], int(rng.integers(-20, 20))),
        delay(parts[0], int(rng.integers(3))),
        ngrams(parts[0], int(rng.integers(1, 4))),
        record({0: parts[0], 1: parts[1]}),
    )[kind]


def random_cases(rng, lengths=(1, 2, 20, 7), symbols=5):
    return [rng.integers(symbols, size=(2, length)) for length in lengths]


def by_the_equations(book, part, lines):
    """Complex vectors shaped (steps, dim), with zeros for silence."""
    turns = np.exp(2j * np.pi * np.arange(book.phases) / book.phases)
    if isinstance(part, Key):
        return np.tile(turns[book.key(part)], (len(lines), 1))
    if not hasattr(part, "operands"):
        chosen = lines[:, book.sources.index(part)]
        return turns[book.vectors[chosen]] * (chosen >= 0)[:, None]
    terms = [by_the_equations(book, each, lines) for each in part.operands]

    def late(steps):
        return np.vstack([np.zeros((steps, book.dim)), terms[0]])[: len(lines)]

    if isinstance(part, NGrams):
        return np.prod([hdc.permute(late(k * part.spacing), k) for k in range(part.n)], axis=0)
    if isinstance(part, Permute | Delay):
        return late(part.steps) if isinstance(part, Delay) else hdc.permute(terms[0], part.shifts)
    if isinstance(part, Bind):
        return np.prod(terms, axis=0)
    assert isinstance(part, Bundle | Record)
    if isinstance(part, Record):
        terms = [turns[book.key(Key(k))] * x for k, x in zip(part.keys, terms, strict=True)]
    ties = 1e-9 * ((np.arange(book.dim)[:, None] + np.arange(book.phases)) % book.phases)
    nearest = ((np.sum(terms, axis=0)[..., None] * turns.conj()).real + ties).argmax(axis=-1)
    return turns[nearest] * np.any(terms, axis=0)


def expected(encoder, cases):
    book, lines = encoder.codebook_, encoder.codebook_.lines(cases)
    means = np.array(
        [by_the_equations(book, book.design, lines.samples[a:b]).mean(0) for a, b in lines.spans]
    )
    return np.hstack([means.real, means.imag])


@pytest.mark.parametrize("seed", range(60))
def test_host_and_spikes_follow_the_equations(seed, monkeypatch):
    monkeypatch.setattr(host, "_BYTES_OF_A_BLOCK", 1)  # blocks of 16 steps, which cut cases
    rng = np.random.default_rng(seed)
    design, phases = random_design(rng, 4), (2, 3, 4, 6)[seed % 4]
    encoder = DesignEncoder(design, DIM, phases, "complex").fit(random_cases(rng))
    cases = random_cases(rng, symbols=6)  # one symbol is unknown
    truth = expected(encoder, cases)
    assert encoder.transform(cases) == pytest.approx(truth, abs=1e-5)
    assert encoder.transform(cases, "fast") == pytest.approx(truth, abs=1e-5)
    on_loihi1, on_loihi2 = (encoder.network_.run(cases, target=t)[0] for t in ("loihi1", "loihi2"))
    assert np.array_equal(on_loihi1, on_loihi2)
    encoder.set_params(output="angles")
    assert encoder.transform(cases) == pytest.approx(encoder.transform(cases, "fast"), abs=1e-4)


def test_fine_phases_follow_the_equations():
    design = ngrams(bundle(Levels(column=0), Symbols(1), permute(Key("k"))), 2) * Key("other")
    cases = random_cases(np.random.default_rng(0))
    encoder = DesignEncoder(design, 200, None, "complex").fit(cases)
    errors = np.abs(encoder.transform(cases) - expected(encoder, cases))
    assert np.quantile(errors, 0.99) < 0.02  # a bundle that nearly cancels may take any angle


def test_the_host_sends_one_spike_for_each_letter_and_delays_make_the_ngrams():
    network = DesignEncoder(ngrams(Symbols(), 3), 32).fit(["abcdefghij"]).network_
    spikes, graph = network.encode(["cab", "a?j"])[0], network.graph()
    assert spikes.sources.tolist() == [2, 0, 1, 0, 9]
    assert graph.n_inputs == 10
    assert sorted(edge.connection.delays for edge in graph.edges)[-2:] == [1, 3]


@pytest.mark.parametrize("head", ["prototypes", "ridge"])
def test_the_head_in_the_graph_gives_the_hosts_logits_for_any_length(head):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list(letters), 40)) for letters in ["abc", "bcd", "cde"] * 5]
    model = DesignClassifier(dim=700, head=head).fit(texts, [0, 1, 2] * 5)
    interval = model.network_.graph().layers[-1].reset_interval
    cases = [(texts[0] * 200)[:n] for n in (1, 3, interval - 1, interval, interval + 1, 8000)]
    on_host = model.decision_function(cases, "host")
    assert model.decision_function(cases) == pytest.approx(on_host, abs=0.01 * np.ptp(on_host))
    for target in ("loihi1", "loihi2"):
        fit = check_fit(model.network_.graph(target))
        assert (fit.breaches, fit.overflows) == ([], [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"design": Symbols() + ngrams(Symbols(), 2, 70)},
            r"^ngrams\(.*, 2, 70\) cannot.*delay of",
        ),
        ({"design": bundle([Symbols()] * 200)}, r"^bundle\(Symbols.*too often"),
        ({"phases": None}, "phases=None cannot compile"),
    ],
)
def test_what_cannot_compile_is_refused_by_name_and_runs_on_the_host(settings, message):
    texts, model = ["ab" * 50, "cd" * 50], DesignClassifier(dim=64, **settings)
    with pytest.raises(GraphError, match=message):
        model.fit(texts, [0, 1])
    assert model.set_params(backend="host").fit(texts, [0, 1]).score(texts, [0, 1]) == 1
