"""A comparison on a network, on the terminal."""

from rich.console import Console
from rich.text import Text

from slackwater.model.network_results import NetworkComparison
from slackwater.report.network import wording
from slackwater.report.network.tables import tables
from slackwater.report.terminal import plain, print_list, print_to_fit


def print_comparison(comparison: NetworkComparison, console: Console) -> None:
    """The verdict, the tables, and all that qualifies them."""
    headline, *details = wording.sentences(comparison)
    console.print(plain(comparison.title, "bold"))
    console.print(plain(wording.extent(comparison), "dim"))
    console.print()
    console.print(Text(" ").join([plain(headline, "bold"), *map(plain, details)]))
    for table in tables(comparison).values():
        console.print()
        console.print(plain(table.title, "bold"), end="")
        print_to_fit(table.names, table.columns, console)
        if table.note:
            console.print(plain(table.note, "dim"))
    print_list(console, "Warnings", comparison.warnings, "yellow")
    print_list(console, "Assumptions", wording.assumptions(comparison), "dim")
