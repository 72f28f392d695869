"""Choosing one region from a file that holds several, in rows or in columns."""

from collections.abc import Sequence

from slackwater.formats.source import Source
from slackwater.formats.tables.sheet import Column, Sheet, key

HOW_TO_CHOOSE = "Choose one with FILE#NAME as the grid, or with `inspect --column region=NAME`."

_ZONE_COLUMNS = ("zone_id", "zone", "zone_name", "region", "location", "country")  # most exact first


def choose_region(source: Source, names: Sequence[str]) -> int:
    """The position of the region asked for, or of the only one."""
    wanted, listing = source.hints.region, ", ".join(repr(name[:60]) for name in names[:30])
    if wanted is None:
        if len(names) > 1:
            raise source.error(f"it holds {len(names)} regions: {listing}. {HOW_TO_CHOOSE}")
        return 0
    found = [n for n, name in enumerate(names) if key(name) == key(wanted)]
    if len(found) != 1:
        raise source.error(f"{wanted!r} is not one of its regions or columns: {listing}.")
    source.assume(f"only {names[found[0]]!r} is read.")
    return found[0]


def chosen_column(source: Source) -> Column | None:
    """The column that has the name of the region asked for."""
    sheet, wanted = source.sheet, source.hints.region
    if wanted and key(wanted) in map(key, sheet.headers):
        return sheet.column(choose_region(source, sheet.headers))
    return None


def rows_of_one_region(source: Source) -> Sheet:
    sheet = source.sheet
    in_rows = source.hints.region is not None and not chosen_column(source)
    if column := next(filter(None, map(sheet.find, _ZONE_COLUMNS)), None):
        zones = column.labels()
        if in_rows:
            return sheet.only(zones.codes == choose_region(source, zones.names))
        if len(zones.names) > 1:
            column.refuse(zones.codes > 0, f"is another zone than {zones.names[0]!r}. {HOW_TO_CHOOSE}")
    elif in_rows:
        choose_region(source, sheet.headers)  # says that it is not there
    return sheet
