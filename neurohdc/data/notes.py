"""What a reader assumed, mended or left out, as data that also reads as a sentence."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

NoteKind = Literal["guessed", "mended", "derived", "left out", "missing", "other"]


class Note(str):
    """A sentence for people. Code reads `kind` and `subjects`, never the words.

    Attributes
    ----------
    kind
        What happened.
    subjects
        The channels or columns that it happened to.
    remedy
        For a guess that has a plausible rival and nothing to check it against: how to settle it.
    """

    kind: NoteKind
    subjects: tuple[str, ...]
    remedy: str = ""

    def __new__(cls, text: str, kind: NoteKind = "other", subjects: Iterable[str] = ()) -> Note:
        note = super().__new__(cls, text)
        note.kind, note.subjects = kind, tuple(subjects)
        return note


def of_kind(notes: Iterable[str], *kinds: NoteKind) -> list[Note]:
    return [note for note in notes if isinstance(note, Note) and note.kind in kinds]
