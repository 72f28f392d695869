"""A comparison's files, written all or not at all."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from slackwater.model.errors import InputError
from slackwater.model.results import Comparison


def write_results(comparison: Comparison, folder: Path, ledger: Path | None = None) -> None:
    """Write each `jobs.parquet`, move in any `ledger`, then write the report and the summary. Others stay."""
    from slackwater.report.page import render_page  # so that a run which only prints does not pay for it

    jobs = ((Path(result.name, "jobs.parquet"), result.jobs) for result in comparison.results)
    write_comparison(folder, comparison.summary(), render_page(comparison), jobs, ledger)


def write_comparison(
    folder: Path,
    summary: object,
    page: str,
    tables: Iterable[tuple[Path, pa.Table]],
    ledger: Path | None = None,
) -> None:
    """Of any kind of scenario. The paths of the `tables` start at the folder."""
    import pyarrow.parquet as pq

    written = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    with all_or_nothing(folder) as draft_of:
        for path, table in tables:
            with draft_of(folder / path).open("wb") as file:
                pq.write_table(table, file)
        if ledger:
            ledger.replace(draft_of(folder / "ledger.sqlite"))
        draft_of(folder / "report.html").write_text(page, "utf-8", "replace")
        draft_of(folder / "summary.json").write_text(written, "utf-8")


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
