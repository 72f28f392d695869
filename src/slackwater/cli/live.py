"""The commands that act on a real cluster."""

from pathlib import Path
from typing import Annotated

import typer

from slackwater.cli.commands import CHECK_FAILED, app
from slackwater.cli.output import printable

Config = Annotated[Path, typer.Argument(help="A file that names the cluster, its sites and the policy.")]


@app.command(epilog="Example: slackwater serve live.yaml --dry-run")
def serve(
    config: Config,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only watch, and say what would be held and saved.")
    ] = False,
) -> None:
    """Run a policy on Kubernetes or Slurm, and keep its ledger."""
    from slackwater.live import serve as serving
    from slackwater.live.config import load_config

    serving.serve(load_config(config), dry_run)


@app.command(epilog="Example: slackwater release-all live.yaml")
def release_all(
    config: Config,
    overdue: Annotated[bool, typer.Option("--overdue", help="Only work whose slack has run out.")] = False,
) -> None:
    """Release all that Slackwater holds, and touch nothing else."""
    from slackwater.live.cluster import ClusterError
    from slackwater.live.config import load_config
    from slackwater.live.platforms import release_everything
    from slackwater.model.units import counted

    try:
        released = release_everything(load_config(config), overdue)
    except ClusterError as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        raise typer.Exit(CHECK_FAILED) from None
    print(f"Released {counted(released, 'job')}.")
