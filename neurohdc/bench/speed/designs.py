"""Letter n-grams on the host, against torchhd in the same run. The times are measured."""

from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase

import numpy as np

from ...designs import Symbols, ngrams
from ...errors import MissingExtraError, NeurohdcError
from ...estimators.designs import DesignEncoder
from ...lava_dl.calls import call
from . import design_peer
from .comparison import Comparison


def ngram_speed(
    texts: Sequence[str] | None = None,
    n: int = 3,
    dim: int = 4096,
    phases: int | None = 3,
    repeats: int = 3,
) -> Comparison:
    """Letters in a second of processor time. Both sides must give the same vectors.

    By default the texts are 100 synthetic ones of 150 letters. Our time includes looking up the
    letters, and torchhd's does not.
    """
    if texts is None:
        alphabet = list(f"{ascii_lowercase} ")
        texts = list(map("".join, np.random.default_rng(0).choice(alphabet, (100, 150))))
    encoder = DesignEncoder(ngrams(Symbols(), n), dim, phases, "complex").fit(texts)
    book, vectors, theirs = encoder.codebook_, encoder.transform(texts), None
    lines = book.lines(texts)
    letters = len(lines.samples)
    ours = letters / design_peer.processor_seconds(lambda: encoder.transform(texts), repeats)
    with suppress(MissingExtraError):
        peer = call(
            design_peer.__name__,
            "time_torchhd",
            angles=book.vectors * (2 * np.pi / book.phases),
            letters=lines.samples[:, 0],
            bounds=lines.episodes,
            n=n,
            repeats=repeats,
        )
        if not np.allclose(peer["vectors"], vectors, atol=1e-4):
            raise NeurohdcError("torchhd's n-grams differ from ours, so their times do not compare")
        theirs = letters / peer["seconds"]
    work = f"Letter {n}-grams, dim {dim:,}, {book.phases} phases"
    return Comparison(work, "torchhd", "letters/s", ours, theirs)
