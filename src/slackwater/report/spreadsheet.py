"""Tables that are safe to open in a spreadsheet."""

import pyarrow as pa
import pyarrow.compute as pc


def inert(table: pa.Table) -> pa.Table:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe before it."""
    columns = [
        pc.replace_substring_regex(column, r"^([\s\pZ]*[-=+@])", r"'\1")
        if column.type == pa.string()
        else column
        for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)
