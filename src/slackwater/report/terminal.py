"""A comparison on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from slackwater.model.results import Comparison
from slackwater.report import wording
from slackwater.report.figures import Column, carbon_columns, cost_columns

_TONES = {"saving": "green", "loss": "red", "zero": "", None: ""}


def print_comparison(comparison: Comparison, console: Console) -> None:
    """The verdict, a table of the policies, and all that qualifies them."""
    headline, *details = wording.sentences(comparison)
    console.print(_text(comparison.title, "bold"))
    console.print(_text(wording.period(comparison), "dim"))
    if labels := wording.labels(comparison):
        console.print(_text(f"Based on: {', '.join(labels)}", "yellow"))
    console.print()
    console.print(Text(" ").join([_text(headline, "bold"), *map(_text, details)]))

    carbon, costs = carbon_columns(comparison), cost_columns(comparison)
    whole = _table(comparison, carbon + costs)
    fits = console.measure(whole, options=console.options.update_width(1000)).maximum <= console.width
    for table in [whole] if fits else [_table(comparison, carbon), _table(comparison, costs)]:
        console.print()
        console.print(table)
    console.print()
    console.print(_text(f"Carbon signal: {wording.signal_kind(comparison)}", "dim"))

    _print_list(console, "Warnings", comparison.warnings, "yellow")
    _print_list(console, "Assumptions", comparison.assumptions, "dim")


def _table(comparison: Comparison, columns: list[Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.add_column("Policy", overflow="fold")
    for column in columns:
        heading = Text("\n").join(map(_text, column.heading.rsplit(" ", 1)))
        table.add_column(heading, justify="right", no_wrap=True)
    for result, *cells in zip(comparison.results, *(column.cells for column in columns), strict=True):
        table.add_row(_text(result.name), *(_text(cell.text, _TONES[cell.tone]) for cell in cells))
    return table


def _print_list(console: Console, heading: str, items: Sequence[str], style: str) -> None:
    if items:
        bullets = Table.grid("", "", padding=(0, 1))
        bullets.columns[1].overflow = "fold"
        for item in items:
            bullets.add_row("-", _text(item))
        console.print()
        console.print(_text(heading, f"bold {style}"))
        console.print(bullets, style=style)


def _text(words: str, style: str = "") -> Text:
    """Rich reads no markup in a Text, but would pass control characters on to the terminal."""
    return Text("".join(c if c.isprintable() else " " if c.isspace() else "?" for c in words), style)
