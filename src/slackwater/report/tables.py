"""Tables of which the terminal and a page show the same cells."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rich.console import Console

from slackwater.report.figures import ABSENT, Cell, Column
from slackwater.report.terminal import plain, print_to_fit


class Table(NamedTuple):
    title: str
    names: dict[str, list[str]]  # the columns that say what a row is
    columns: list[Column]
    note: str = ""


def column(heading: str, values: Iterable[float | None], show: Callable[[float], str]) -> Column:
    return Column(heading, [Cell(ABSENT if value is None else show(value)) for value in values])


def print_table(table: Table, console: Console) -> None:
    console.print()
    console.print(plain(table.title, "bold"), end="")
    print_to_fit(table.names, table.columns, console)
    if table.note:
        console.print(plain(table.note, "dim"))
