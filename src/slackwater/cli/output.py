"""Results go to standard output; progress and notices go to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slackwater.study.compare import OnProgress
    from slackwater.study.scenario import Scenario


def compare_and_show(load: Callable[[], "Scenario"], out: Path | None, as_json: bool) -> None:
    from rich.console import Console

    from slackwater.model.kernel import on_first_compile
    from slackwater.report import print_comparison, write_results
    from slackwater.study.compare import compare

    notice = "Compiling for this machine. That takes up to half a minute, and is kept for later runs."
    with (
        redirect_stdout(sys.stderr),  # a user's policy may print
        on_first_compile("slackwater.cluster", lambda: print(notice, file=sys.stderr)),
        _progress() as on_progress,
    ):
        comparison = compare(load(), on_progress)
    try:
        if out:  # first, since whoever reads standard output may have left
            write_results(comparison, out)
    finally:
        if as_json:
            print_json(comparison.summary())
            for warning in comparison.warnings:
                print(f"warning: {printable(warning)}", file=sys.stderr)
        else:
            print_comparison(comparison, Console())
    if out:
        print(f"The report is at {out / 'report.html'}", file=sys.stderr)
    elif not as_json:
        print("Add --out DIR for a report with charts.", file=sys.stderr)


def print_json(facts: Mapping[str, Any]) -> None:
    print(json.dumps(facts, indent=2, allow_nan=False))


def print_facts(facts: Mapping[str, Any], indent: str = "") -> None:
    for name, fact in facts.items():
        label = printable(f"{indent}{name.replace('_', ' ')}:")
        if isinstance(fact, Mapping) and fact:
            print(label)
            print_facts(fact, indent + "  ")
        elif isinstance(fact, list | tuple) and fact:
            print(label, *(printable(f"{indent}  - {item}") for item in fact), sep="\n")
        elif isinstance(fact, int | float):
            print(label, f"{round(fact, 2):,}")
        else:
            print(label, printable(str(fact or "none")))


def printable(text: str) -> str:
    """Keep users' text from steering the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


@contextmanager
def _progress() -> Iterator["OnProgress"]:
    if not sys.stderr.isatty():
        yield lambda name, done: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("Starting", total=1)
        yield lambda name, done: bars.update(bar, description=escape(printable(name)), completed=done)
