"""Between Arrow and NumPy. Arrow's own conversions import pandas, which takes longer than most
tables do."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(text, pattern))


def may_hold(text: pa.ChunkedArray, sign: str) -> bool:
    """False if no cell holds it. This searches the bytes, which is far quicker than the cells."""
    contents = (chunk.buffers()[2] for chunk in text.chunks)
    return any(each is not None and sign.encode() in each.to_pybytes() for each in contents)


def floats(cells: pa.ChunkedArray) -> np.ndarray:
    chunks = [np.from_dlpack(chunk) for chunk in cells.drop_null().chunks if len(chunk)]
    known = np.concatenate([np.empty(0), *chunks])
    if cells.null_count == 0:
        return known
    values = np.full(len(cells), np.nan)
    values[mask(cells.is_valid())] = known
    return values


def mask(flags: pa.ChunkedArray) -> np.ndarray:
    """Null counts as false."""
    if flags.null_count:
        flags = pc.and_kleene(flags, flags.is_valid())
    chunks = [np.from_dlpack(chunk) for chunk in flags.cast(pa.uint8()).chunks if len(chunk)]
    return np.concatenate([np.empty(0, np.uint8), *chunks]).view(bool)


def arrow_mask(flags: np.ndarray) -> pa.Array:
    bits = pa.py_buffer(np.packbits(flags, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(flags), [None, bits])
