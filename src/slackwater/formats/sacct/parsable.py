"""`sacct --parsable`. It quotes nothing, so a job's name may hold the separator or a line break."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from slackwater.formats.sacct.fields import ADVICE, FREE_TEXT, NUMERIC, READ, RESOURCES
from slackwater.formats.tables.arrow import from_texts, matches, to_arrow, to_bools
from slackwater.formats.tables.sheet import Origin, Sheet, key
from slackwater.model.arrays import Ints

_UNIT_SEPARATOR = "\x1f"  # stands in for a --delimiter of several characters
_BLOCK_BYTES = 2**23


def to_sheet(origin: Origin, body: memoryview, first_line: int, names: list[str], separator: str) -> Sheet:
    if len(separator.encode()) > 1:
        body = memoryview(bytes(body).replace(separator.encode(), _UNIT_SEPARATOR.encode()))
        separator = _UNIT_SEPARATOR
    wanted = [str(n) for n, name in enumerate(names) if key(name) in READ or origin.hints.columns]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[first_line + row.number - 1] = row.text
        return "skip"

    # Quotes come from a spreadsheet, which quotes only whole cells, and with bars only if it quotes all.
    quoted = separator in ",;\t" or body[0] == ord('"')
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(names)))), use_threads=False, block_size=_BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
            ),
        )
    except (pa.ArrowInvalid, ValueError):
        raise origin.error(f"the rows cannot be told apart. {ADVICE}") from None
    set_aside_rows = np.fromiter(ragged, np.int64) - first_line
    lines = first_line + np.delete(np.arange(len(table) + len(ragged)), set_aside_rows)
    if ragged:
        mended, mended_lines = _mend(origin, ragged, list(map(key, names)), separator)
        if len(mended):
            rows = pa.Table.from_arrays([pc.struct_field(mended, f"c{n}") for n in wanted], wanted)
            lines = np.append(lines, mended_lines)
            order = lines.argsort(kind="stable")
            table, lines = pa.concat_tables([table, rows]).take(to_arrow(order)), lines[order]
    return Sheet(origin, table.rename_columns([names[int(n)] for n in wanted]), lines, separator)


def _mend(origin: Origin, ragged: dict[int, str], keys: list[str], separator: str) -> tuple[pa.Array, Ints]:
    """The cells of rows that have too many or too few, told apart by what each field can look like."""
    mark = f"\\x{ord(separator):02x}"
    opening = re.compile(rf'"?\d[^\s{mark}]*(?:{mark}|$)' if keys[0] not in FREE_TEXT else "(?!)")
    records: dict[int, list[str]] = {}
    pieces: list[str] = []
    marks = 0
    for line, text in ragged.items():
        if line - 1 not in ragged or marks >= len(keys) - 1 or opening.match(text):
            pieces, marks = records.setdefault(line, []), 0
        pieces.append(text)
        marks += text.count(separator)
    texts, lines = from_texts(["\n".join(p) for p in records.values()]), np.fromiter(records, np.int64)
    fields = (f"(?P<c{n}>{_pattern(name, mark)})" for n, name in enumerate(keys))
    cells = pc.extract_regex(texts, f"(?s)^{mark.join(fields)}{mark}?$")
    whole = to_bools(cells.is_valid())
    ends_in_text = bool(FREE_TEXT & {keys[0], keys[-1] or keys[-2]})
    for line in lines[~whole & ~matches(texts, rf"(?s)[\s{mark}\x1a]*(?:#.*)?")]:
        if opening.match(text := ragged[line]) or (separator in text and not ends_in_text):
            problem = f"{text[:60]!r} does not have the {len(keys)} cells of the header."
            raise origin.error(f"{problem} Complete or remove the line. {ADVICE}", f"line {line}")
    return cells.filter(to_arrow(whole)), lines[whole]


def _pattern(name: str, mark: str) -> str:
    plain, bracketed = f"[^{mark}]*", rf"(?:[^{mark}\[]|\[[^\]]*\])*"
    if name in FREE_TEXT:
        return ".*"
    if name in NUMERIC:
        return rf" *(?:(?:\w{{3,6}} +){{0,2}}\d{plain}|Unknown|None|UNLIMITED|Partition_Limit|INVALID)?"
    if name in RESOURCES or name.startswith("tres"):
        item = f"[^=,{mark}]+=[^,{mark}]*"
        return rf"(?:(?:{item},)*?node=\d+|{item}(?:,{item})*)?"
    if name == "nodelist":
        return rf"{bracketed}(?:,[^=,{mark}\[]*(?:\d|\[[^\]]*\]){bracketed})*"
    if name in ("partition", "flags", "allocgres", "reqgres"):
        return f"{plain}(?:,{plain})*?"
    return rf"\d{bracketed}\[?{plain}" if name == "jobid" else plain
