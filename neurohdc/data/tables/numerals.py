"""Numbers as people write them: with decimal commas, thousands separators or a unit."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..meaning.units import is_unit
from .arrow import arrow_mask, floats, mask, matches, may_hold

SAMPLE_ROWS = 100
_NO_VALUE = (
    r"(?i)^(|-+|–|—|\?|n\.?a\.?|#?n/a|<na>|nat|null|none|nil|[-+]?(nan|∞|inf|infinity)|#.*[!?])$"
)
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# "1,23,456", "(0.5)" and "12.5 km/h" are numbers to a reader, so they must not pass for text.
_DRESSED_NUMBER = (
    r"^\s*([-+]?\d{1,3}([ ',.\x{a0}\x{202f}]\d{3})+([.,]\d+)?|\([\d.,]+\)|[\d.,]+-|"
    r"[-+]?[\d.,]+( [\pL°/²]{1,6}| ?%))\s*$"
)
_GROUPS = r"[1-9]\d{0,2}(%s\d{3})+"
_THOUSANDS = rf"^[-+]?{_GROUPS}$"
_THOUSANDS_OR_LESS = rf"^[-+]?(\d{{1,3}}|{_GROUPS})$"
_SPACE = r"[ '’\x{a0}\x{202f}]"
_WITH_UNIT = re.compile(r"[-+−]?\d(?:[\d.,]*\d)?\s?((?:[^\W\d]|[%°])[^\s,;()\[\]]{0,9})")
# Any other letters after a number may as well make it a name, such as "3a" or "2nd".
_OTHER_UNITS = re.compile(r"(?i)%|°[cf]?|rpm|k?pa|bar|psi|km|hz|bpm|[a-z]{1,3}/[a-z]{1,3}")


class BadCell(Exception):
    def __init__(self, flags: np.ndarray, problem: str) -> None:
        self.row, self.problem = int(flags.argmax()), problem


def unit_in_cells(cells: Iterable[str]) -> str | None:
    """The unit, if the first of ``cells`` that holds a value ends in one.

    >>> unit_in_cells(["-", "110km/h"]), unit_in_cells(["2nd"])
    ('km/h', None)
    """
    first = next((cell for cell in dict.fromkeys(cells) if not re.match(_NO_VALUE, cell)), "")
    match = _WITH_UNIT.fullmatch(first)
    return match[1] if match and looks_like_unit(match[1]) else None


def looks_like_unit(text: str) -> bool:
    return is_unit(text) or bool(_OTHER_UNITS.fullmatch(text))


def without_unit(cells: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    spelled = "".join(each if each.isalnum() else rf"\x{{{ord(each):x}}}" for each in unit)
    return pc.replace_substring_regex(cells, rf"(?i)(\d)[\s\x{{a0}}]?{spelled}\s*$", r"\1")


def parse_numbers(cells: pa.ChunkedArray, decimal_comma: bool) -> pa.ChunkedArray | None:
    """Floats, or None if the cells are text. Raises `BadCell` for text among numbers.

    ``decimal_comma`` says that some cell of the table can have nothing else.
    """
    plain = None if decimal_comma else _cast(cells)
    if plain is not None:
        grouped = _peaks_in_the_hundreds(plain) and _in_thousands(cells, ".")
        return _cast(pc.replace_substring(cells, ".", "")) if grouped else plain
    if may_hold(cells, " "):
        cells = pc.utf8_trim_whitespace(cells)
    text = _with_decimal_points(cells, decimal_comma)
    if (plain := _cast(text)) is not None:
        return plain
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
    text = pc.replace_substring_regex(text, "(?i)^true$", "1")
    text = pc.replace_substring_regex(text, "(?i)^false$", "0")
    is_number = matches(text, _NUMBER)
    wrong = ~(is_number | matches(text, _NO_VALUE) | mask(text.is_null()))
    has_digits = wrong.any() and re.search(r"\d", cells[int(wrong.argmax())].as_py())
    if has_digits and (ungrouped := _without_thousands(cells)) is not None:
        return parse_numbers(ungrouped, decimal_comma=False)
    if wrong.sum() > is_number.sum() and not matches(cells, _DRESSED_NUMBER)[wrong].all():
        return None
    if wrong.any():
        raise BadCell(wrong, "is not a plain number")
    return _cast(pc.if_else(arrow_mask(is_number), text, pa.nulls(len(text), text.type)))


def may_be_thousands(cells: pa.ChunkedArray) -> bool:
    """Every number is spelled like 1.234."""
    pattern = _THOUSANDS % r"\."
    parts = (pc.utf8_trim_whitespace(part.drop_null()) for part in (cells[:SAMPLE_ROWS], cells))
    return cells.null_count < len(cells) and all(matches(part, pattern).all() for part in parts)


def _with_decimal_points(cells: pa.ChunkedArray, decimal_comma: bool) -> pa.ChunkedArray:
    """1,234 is a decimal only if some other cell shows that the table writes them so."""
    usual, unusual = ",." if decimal_comma else ".,"
    has_it = np.zeros(len(cells), bool)
    if may_hold(cells, unusual):
        has_it = mask(pc.match_substring(cells, unusual))
    if has_it.any() and matches(cells, _THOUSANDS % re.escape(unusual))[has_it].all():
        if _in_thousands(cells, unusual):
            return pc.replace_substring(cells, unusual, "")
        if (ungrouped := _without_thousands(cells)) is not None:
            return ungrouped
        raise BadCell(
            has_it, "may be a decimal or in thousands; save the table without thousands separators"
        )
    if not has_it.any() and _in_thousands(cells, usual):
        return pc.replace_substring(cells, usual, "")
    return pc.replace_substring(cells, ",", ".")


def _peaks_in_the_hundreds(numbers: pa.ChunkedArray) -> bool:
    """As thousands do that were taken for decimals. This is quicker than a look at the text."""
    parts = (np.from_dlpack(chunk) for chunk in numbers.drop_null().chunks if len(chunk))
    return 100 <= max((np.fmax.reduce(np.abs(part)) for part in parts), default=0) < 1000


def _in_thousands(cells: pa.ChunkedArray, mark: str) -> bool:
    """As in 950, 980, 1.010: whole hundreds beside numbers that all have three more digits."""
    if not may_hold(cells, mark):
        return False
    decimal = re.compile(rf"\d[{mark}](\d\d?|\d{{4,}})$|^-?0[{mark}]").search
    if any(decimal(cell.as_py() or "") for cell in cells[:SAMPLE_ROWS]):
        return False  # most columns show it at once
    cells = cells.drop_null()
    marked = mask(pc.match_substring(cells, mark))
    pattern = _THOUSANDS_OR_LESS % re.escape(mark) + "|" + _NO_VALUE
    if marked.all() or not marked.any() or not matches(cells, pattern).all():
        return False
    hundreds = cells.filter(arrow_mask(matches(cells, r"^[-+]?[1-9]\d\d$")))
    if len(pc.unique(hundreds)) < 2:  # one may be a mark of no value, such as 999
        return False
    grouped = cells.filter(arrow_mask(marked & matches(cells, r"\d$")))
    # Whatever writes 980 for 980.000 does not write 1.010 for 1.01.
    if matches(grouped, "0$").any():
        return True
    thousands = pc.replace_substring_regex(grouped, r"[.,].*", "").cast(pa.float64())
    return len(grouped) > 0 and bool(np.abs(floats(thousands)).max() < 30)


def _without_thousands(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """With decimal points, where some cell leaves no doubt: 1.234,5 or 1,234,567 or 1 234."""
    for mark, decimal in ((_SPACE, "[.,]"), (",", r"\."), (r"\.", ",")):
        groups = _GROUPS % mark
        certain = groups if mark == _SPACE else rf"{groups}({mark}\d{{3}}|{decimal}\d)"
        number = rf"^\s*[-+−]?(\d{{1,3}}|{groups})({decimal}\d+)?\s*$|{_NO_VALUE}"
        if matches(cells, certain).any() and matches(cells.drop_null(), number).all():
            return pc.replace_substring(pc.replace_substring_regex(cells, mark, ""), ",", ".")
    return None


def _cast(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        text[:SAMPLE_ROWS].cast(pa.float64())  # Arrow is slow to fail on a whole column
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
