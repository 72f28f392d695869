"""sacct's default layout: columns of fixed width, in which a longer value is cut and ends in `+`."""

import re
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slackwater.formats.sacct.fields import ADVICE, READ
from slackwater.formats.tables.arrow import from_texts, matches
from slackwater.formats.tables.sheet import Origin, Sheet, key

_MOST_PIECES = 4
_CUT_HEADERS = {"TimelimitR": "TimelimitRaw"}  # wider than its own column


def to_sheet(origin: Origin, body: memoryview, first_line: int, names: list[str], ruler: str) -> Sheet:
    spans = [dashes.span() for dashes in re.finditer("-+", ruler)]
    if len(spans) != len(names):
        raise origin.error(f"the dashes do not fit the header. {ADVICE}", f"line {first_line - 1}")
    rows = _rows(bytes(body).splitlines(), first_line, spans[-1][1])
    lines, texts = np.fromiter(rows, np.int64), from_texts(list(rows.values())).view(pa.binary())
    del rows

    def between(start: int, stop: int) -> pa.Array:
        """Slurm pads by bytes, and may cut a letter in two."""
        cells = pc.binary_slice(texts, start, stop)
        try:
            return cells.cast(pa.string())
        except pa.ArrowInvalid:
            return from_texts([cell.decode(errors="replace") for cell in cells.to_pylist()])

    for _, stop in spans:
        if (shifted := ~matches(between(stop, stop + 1), " ?")).any():
            place = f"line {lines[shifted.argmax()]}"
            raise origin.error(f"the cells do not line up with the header. {ADVICE}", place)
    names = [_CUT_HEADERS.get(name, name) for name in names]
    wanted = [n for n, name in enumerate(names) if key(name) in READ or origin.hints.columns]
    table = pa.Table.from_arrays([between(*spans[n]) for n in wanted], [names[n] for n in wanted])
    return Sheet(origin, table, lines, separator=" ")


def _rows(texts: list[bytes], first_line: int, width: int) -> dict[int, bytes]:
    """By line. Lines that are one row's width together were split by line breaks in a job's name."""
    rows, n = {}, 0
    while n < len(texts):
        pieces = 1
        if 0 < len(texts[n]) < width:
            ends = accumulate(len(text) + 1 for text in texts[n : n + _MOST_PIECES])
            pieces = next((count for count, end in enumerate(ends, 1) if end == width + 2), 1)
        if (row := b" ".join(texts[n : n + pieces])).strip(b"- \t"):
            rows[first_line + n] = row
        n += pieces
    return rows
