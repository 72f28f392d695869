"""The `ledger` commands."""

import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from slackwater.cli import output
from slackwater.cli.commands import CHECK_FAILED, Json
from slackwater.model.errors import InputError
from slackwater.model.units import NEVER_MS, counted, parse_instant_ms

app = typer.Typer(
    help="Verify, explain, export and charge back a recorded run.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

LedgerFile = Annotated[
    Path, typer.Argument(metavar="LEDGER", help="A ledger.sqlite, or the folder that has it.")
]
PolicyName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Whose run. Default: the last policy's.")
]
Since = Annotated[str | None, typer.Option("--from", metavar="TIME", help="The period's start (UTC).")]
Until = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Its end, which is not part of it.")]


def file_of(ledger: Path) -> Path:
    return ledger / output.LEDGER_FILE if ledger.is_dir() else ledger


def period_of(since: str | None, until: str | None) -> tuple[int, int]:
    return parse_instant_ms(since) if since else 0, parse_instant_ms(until) if until else NEVER_MS


@app.command(epilog="Example: slackwater ledger verify results/ledger.sqlite --replay")
def verify(
    ledger: LedgerFile,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head kept elsewhere, which must be in the chain.")
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Also confirm built-in policies' decisions.")
    ] = False,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="Replay only this policy's run.")] = None,
    as_json: Json = False,
) -> None:
    """Check the chain, and recompute every figure from the recorded inputs."""
    from slackwater.ledger.chain import BrokenError
    from slackwater.ledger.reader import open_ledger
    from slackwater.ledger.verify import verify as verified

    if head is not None and not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise InputError("--head must be all 64 hexadecimal digits of a hash that `verify` printed.")
    try:
        with open_ledger(file_of(ledger)) as opened:
            found = verified(opened, head, replay, policy)
    except BrokenError as error:
        if as_json:
            output.print_json({"verified": False, "fault": str(error)})
        print(f"failed: {output.printable(str(error))}", file=sys.stderr)
        raise typer.Exit(CHECK_FAILED) from None
    if as_json:
        return output.print_json({"verified": True} | asdict(found))
    print(f"Verified {counted(found.records, 'record')}, with {counted(found.corrections, 'correction')}.")
    for run in found.runs:
        text = f"  {run.name}: {run.energy_kwh:,.3f} kWh and {run.carbon_kg:,.3f} kg recompute."
        if run.decisions_replayed is not None:
            text += f" Replayed {counted(run.decisions_replayed, 'decision')}."
        elif replay and policy in (None, run.name):
            text += " It is not built in, so it was not replayed."
        print(output.printable(text))
    if found.kept_head_record:
        print(f"The head that you kept is record {found.kept_head_record:,}.")
    return print(f"Head: {found.head}")


@app.command(epilog="Example: slackwater ledger explain results/ledger.sqlite 4711")
def explain(
    ledger: LedgerFile,
    job: Annotated[str, typer.Argument(help="Its id in the log.")],
    policy: PolicyName = None,
    as_json: Json = False,
) -> None:
    """Say why a job waited and ran where it did, and what it emitted."""
    from slackwater.ledger.explain import explain as in_words
    from slackwater.ledger.reader import open_ledger
    from slackwater.ledger.story import stories

    with open_ledger(file_of(ledger)) as opened:
        found = stories(opened, opened.run_named(policy), job)
    if as_json:
        output.print_json({"jobs": [asdict(story) for story in found]})
    else:
        print(output.printable("\n\n".join(map(in_words, found))))


@app.command(
    epilog="Example: slackwater ledger correct results/ledger.sqlite --site campus --grid revised.csv"
)
def correct(
    ledger: LedgerFile,
    site: Annotated[str, typer.Option(metavar="NAME", help="Whose grid it is.")],
    grid: Annotated[Path, typer.Option(metavar="FILE|ZONE", help="The revised carbon intensity.")],
) -> None:
    """Append a provider's revised values, and state the periods that they touch anew."""
    from slackwater.grid import load_grid
    from slackwater.ledger.writer import open_writer

    revised = load_grid(grid)
    with open_writer(file_of(ledger)) as writer:
        print(f"Corrected {counted(writer.correct(site, revised), 'step')}.")
