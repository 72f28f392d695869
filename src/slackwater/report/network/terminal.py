"""A comparison on a network, on the terminal."""

from rich.console import Console

from slackwater.model.network_results import NetworkComparison
from slackwater.report.network import wording
from slackwater.report.network.tables import tables
from slackwater.report.tables import print_table
from slackwater.report.terminal import print_list, print_verdict


def print_comparison(comparison: NetworkComparison, console: Console) -> None:
    """The verdict, the tables, and all that qualifies them."""
    print_verdict(console, comparison.title, wording.extent(comparison), wording.sentences(comparison))
    for table in tables(comparison).values():
        print_table(table, console)
    print_list(console, "Warnings", comparison.warnings, "yellow")
    print_list(console, "Assumptions", wording.assumptions(comparison), "dim")
