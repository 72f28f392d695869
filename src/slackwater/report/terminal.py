"""A comparison on the terminal."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from slackwater.model.advice import Advice
from slackwater.model.history import History
from slackwater.model.results import Comparison
from slackwater.report import advice, history, wording
from slackwater.report.figures import Column, carbon_columns, cost_columns

_TONES = {"saving": "green", "loss": "red", "zero": "", None: ""}


def print_comparison(comparison: Comparison, console: Console) -> None:
    """The verdict, a table of the policies, and all that qualifies them."""
    said, labels = wording.sentences(comparison), wording.labels(comparison)
    print_verdict(console, comparison.title, wording.period(comparison), said, labels)

    carbon, costs = carbon_columns(comparison), cost_columns(comparison)
    names = {"Policy": [result.name for result in comparison.results]}
    whole = tabulate(names, carbon + costs)
    for table in [whole] if fits(whole, console) else [tabulate(names, carbon), tabulate(names, costs)]:
        console.print()
        console.print(table)
    console.print()
    console.print(plain(f"Carbon signal: {wording.signal_kind(comparison)}", "dim"))

    if comparison.bound:
        console.print()
        console.print(plain(wording.hindsight(comparison, comparison.bound)))
    if comparison.history:
        _print_history(comparison.history, console)
    print_list(console, "Warnings", comparison.warnings, "yellow")
    print_list(console, "Assumptions", comparison.assumptions, "dim")
    if comparison.advice:
        _print_advice(comparison.advice, comparison.currency, console)


def print_verdict(
    console: Console, title: str, extent: str, sentences: Sequence[str], labels: Sequence[str] = ()
) -> None:
    console.print(plain(title, "bold"))
    console.print(plain(extent, "dim"))
    if labels:
        console.print(plain(f"Based on: {', '.join(labels)}", "yellow"))
    console.print()
    console.print(Text(" ").join([plain(sentences[0], "bold"), *map(plain, sentences[1:])]))


def _print_advice(given: Advice, currency: str, console: Console) -> None:
    headline, *details = advice.sentences(given, currency)
    console.print()
    console.rule("Advice", align="left", style="dim")
    console.print(Text(" ").join([plain(headline, "bold"), *map(plain, details)]))
    for heading, trials, label in (
        ("Levers", given.trials, advice.name),
        ("Slack", given.slack_curve, advice.slack),
    ):
        if trials:
            names = {heading: [label(trial) for trial in (given.baseline, *trials)]}
            console.print()
            console.print(tabulate(names, advice.columns(given, trials, currency)))
    for platform, lines in given.sleep_settings.items() if "sleep" in given.recommended else ():
        console.print()
        console.print(plain(f"To make hosts sleep under {advice.PLATFORMS[platform]}", "bold"))
        for line in lines:
            console.print(plain(f"  {line}", "dim" * line.startswith("#")), soft_wrap=True)
    print_list(console, "The advice rests on", [advice.basis(given), *given.assumptions], "dim")


def _print_history(past: History, console: Console) -> None:
    if past.fidelity:
        console.print()
        console.print(plain(history.fidelity_sentence(past.fidelity)))
    console.print()
    console.print(plain(history.footprint_sentence(past)))
    for heading, footprints in (("User", past.by_user), (past.account_word, past.by_account)):
        if rows := history.largest(footprints, 6):
            console.print()
            console.print(tabulate({heading: [row.name for row in rows]}, history.columns(rows)))


def tabulate(names: Mapping[str, Sequence[str]], columns: list[Column]) -> Table:
    """A row for each of the `names`, which come first."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for name in names:
        table.add_column(plain(name), overflow="fold")
    for column in columns:
        heading = Text("\n").join(map(plain, column.heading.rsplit(" ", 1)))
        table.add_column(heading, justify="right", no_wrap=True)
    rows = zip(*names.values(), strict=True) if names else [()] * len(columns[0].cells)
    for row, words in enumerate(rows):
        cells = (column.cells[row] for column in columns)
        table.add_row(*map(plain, words), *(plain(cell.text, _TONES[cell.tone]) for cell in cells))
    return table


def print_to_fit(names: Mapping[str, Sequence[str]], columns: list[Column], console: Console) -> None:
    """In as many tables as the terminal's width asks for, each after a line break."""
    while columns:
        count = len(columns)
        while count > 2 and not fits(tabulate(names, columns[:count]), console):
            count -= 1
        console.print()
        console.print(tabulate(names, columns[:count]))
        columns = columns[count:]


def fits(table: Table, console: Console) -> bool:
    return console.measure(table, options=console.options.update_width(1000)).maximum <= console.width


def print_list(console: Console, heading: str, items: Sequence[str], style: str) -> None:
    if items:
        bullets = Table.grid("", "", padding=(0, 1))
        bullets.columns[1].overflow = "fold"
        for item in items:
            bullets.add_row("-", plain(item))
        console.print()
        console.print(plain(heading, f"bold {style}"))
        console.print(bullets, style=style)


def plain(words: str, style: str = "") -> Text:
    """Rich reads no markup in a Text, but would pass control characters on to the terminal."""
    return Text("".join(c if c.isprintable() else " " if c.isspace() else "?" for c in words), style)
