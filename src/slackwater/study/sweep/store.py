"""Finished runs, each in a file named after its key, and the tables that they wrote."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from slackwater.model.errors import InputError
from slackwater.report.folder import all_or_nothing, writing_to
from slackwater.study.sweep import fingerprint
from slackwater.study.sweep.task import Outcome, Task

FORMAT_VERSION = 1


class Store:
    """Without a folder it keeps no runs, and only moves their tables into place."""

    def __init__(self, out: Path | None) -> None:
        self._folder = out and out / "runs"

    def find(self, task: Task) -> Outcome | None:
        """A run that is damaged, of another format or without its tables is as good as absent."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self._folder:
                kept = json.loads((self._folder / f"{task.key}.json").read_bytes())
                if kept["format_version"] == FORMAT_VERSION and kept["tables"] == _digests(task.tables):
                    return {**kept["outcome"], "reused": True}
        return None

    def prepare(self, tasks: list[Task]) -> None:
        """Learn that a folder cannot be written before the runs, not after."""
        for folder in filter(None, {self._folder, *(task.tables and task.tables.parent for task in tasks)}):
            with writing_to(folder):
                folder.mkdir(parents=True, exist_ok=True)

    def keep(self, task: Task, outcome: Outcome) -> None:
        """A failed run is not kept. An earlier run's tables go too, or they would pass for its own."""
        finished = "error" not in outcome
        if task.tables and task.draft:
            if finished and not task.draft.is_dir():
                raise InputError(f"no tables reached {task.tables}. Choose a folder that all workers share.")
            _replace_tables(task.tables, list(task.draft.iterdir()) if finished else [])
        if finished and self._folder:
            kept = {"format_version": FORMAT_VERSION, "outcome": outcome, "tables": _digests(task.tables)}
            write_json(self._folder / f"{task.key}.json", kept)

    def tidy(self, tasks: list[Task]) -> None:
        for draft in filter(None, (task.draft for task in tasks)):
            shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, data: object) -> None:
    with all_or_nothing(path.parent) as draft_of:
        draft_of(path).write_text(json.dumps(data, indent=2) + "\n", "utf-8")


def _replace_tables(folder: Path, new: list[Path]) -> None:
    with writing_to(folder):
        for table in _tables(folder):
            table.unlink()
        for table in new:
            folder.mkdir(exist_ok=True)
            table.replace(folder / table.name)


def _tables(folder: Path) -> list[Path]:
    from slackwater.study.opendc.export import TABLES  # so that other sweeps pay nothing for it

    return [table for name in TABLES if (table := folder / f"{name}.parquet").is_file()]


def _digests(folder: Path | None) -> dict[str, str]:
    return {table.name: fingerprint.of_file(table) for table in _tables(folder)} if folder else {}
