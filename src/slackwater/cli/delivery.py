"""What is made from a ledger goes to standard output, or whole to a file that is not a ledger."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from slackwater.cli.output import printable
from slackwater.model.errors import InputError, unknown

_SQLITE = b"SQLite format 3\0"


def format_of(name: str | None, out: Path | None, endings: Mapping[str, str]) -> str:
    """The one that is named, or else the one whose ending `out` has, or else the first."""
    if name is None and out and out.suffix:
        for each in endings:
            if out.suffix.lower() in endings[each].split():
                return each
        raise InputError(f"{out}: no format ends in {out.suffix}. Add --format: {', '.join(endings)}.")
    if name is None:
        return next(iter(endings))
    if name.lower() not in endings:
        raise InputError(unknown("format", name, endings))
    return name.lower()


def require_replaceable(paths: Iterable[Path | None], ledger: Path) -> None:
    """Call it before the ledger is opened: closing a file would give up SQLite's locks on it."""
    for path in filter(None, paths):
        from slackwater.report.folder import writing_to

        with writing_to(path):
            own = {Path(f"{ledger.resolve()}{ending}") for ending in ("", "-wal", "-shm", "-journal")}
            if path.resolve() in own or (path.is_file() and _is_database(path)):
                raise InputError(f"{path} belongs to a ledger or another database. Choose another name.")
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is not a file that can be replaced. Choose another name.")


def deliver(parts: Iterable[bytes], out: Path | None) -> None:
    if out:
        from slackwater.report.folder import all_or_nothing

        with all_or_nothing(out.parent) as draft_of, draft_of(out).open("wb") as file:
            file.writelines(parts)
        print(printable(f"Wrote {out}"), file=sys.stderr)
    elif sys.stdout.isatty():
        sys.stdout.writelines(printable(part.decode()) for part in parts)
    else:
        sys.stdout.buffer.writelines(parts)
        sys.stdout.buffer.flush()


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
