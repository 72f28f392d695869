"""A comparison's files, written all or not at all."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from slackwater.model.errors import InputError
from slackwater.model.results import Comparison


def write_results(comparison: Comparison, folder: Path, ledger: Path | None = None) -> None:
    """Write each `jobs.parquet`, move in any `ledger`, then write the report and the summary. Others stay."""
    # Imported here, so that a run which only prints does not pay for them.
    import pyarrow.parquet as pq

    from slackwater.report.page import render_page

    summary = json.dumps(comparison.summary(), indent=2, allow_nan=False) + "\n"
    with all_or_nothing(folder) as draft_of:
        for result in comparison.results:
            with draft_of(folder / result.name / "jobs.parquet").open("wb") as file:
                pq.write_table(result.jobs, file)
        if ledger:
            ledger.replace(draft_of(folder / "ledger.sqlite"))
        draft_of(folder / "report.html").write_text(render_page(comparison), "utf-8", "replace")
        draft_of(folder / "summary.json").write_text(summary, "utf-8")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Report a failure to write as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write the results to {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to and that has room."
        ) from error


@contextmanager
def all_or_nothing(folder: Path) -> Iterator[Callable[[Path], Path]]:
    """Name a draft beside each file. The drafts replace the files, in order, once all are written."""
    drafts: dict[Path, Path] = {}

    def draft_of(path: Path) -> Path:
        for parent in reversed(path.parents):
            if not parent.is_dir():
                if parent.exists():
                    raise NotADirectoryError(f"{parent} is a file")
                parent.mkdir(exist_ok=True)
                cleanup.callback(_remove_if_empty, parent)
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder")
        drafts[path] = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        cleanup.callback(drafts[path].unlink, missing_ok=True)
        return drafts[path]

    def publish() -> None:
        for path, draft in drafts.items():
            if draft.exists():
                draft.replace(path)

    with writing_to(folder), ExitStack() as cleanup:
        yield draft_of
        try:
            publish()
        except KeyboardInterrupt:  # too late to go back, and stopping would mix two runs
            publish()
            raise


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
