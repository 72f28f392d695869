"""All the public data that can be downloaded, and what is on this machine."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from slackwater.formats import public_zones
from slackwater.grid.downloads import Download
from slackwater.grid.providers import PROVIDERS
from slackwater.grid.store import open_store, store_path
from slackwater.grid.zones import nearest_zone, zone_named
from slackwater.model.errors import InputError, unknown
from slackwater.model.units import format_instant


def job_logs() -> dict[str, Download]:
    _header, *rows = files(__package__).joinpath("job_logs.tsv").read_text("utf-8").splitlines()
    return {log.name: log for log in (Download(*row.split("\t")) for row in rows)}


def fetch(name: str) -> tuple[Path, str]:
    """The file of a zone or a job log, and whom to credit for it."""
    logs = job_logs()
    if download := zone_named(name) or logs.get(name.lower()):
        return download.fetch(), download.credit
    if nearest := nearest_zone(name):
        raise InputError(f"unknown zone {name!r}. Did you mean {nearest!r}?")
    raise InputError(f"{unknown('job log', name, logs)} `slackwater data` lists the zones.")


def listing() -> dict[str, Any]:
    """Plain values, ready for JSON."""
    zones, logs = list(public_zones.checksums()), job_logs()
    downloads = [*filter(None, map(zone_named, zones)), *logs.values()]
    with open_store(store_path()) as store:
        stored = {
            series: f"{kind}; {' to '.join(map(format_instant, store.span_ms(series) or ())) or 'no history'}"
            for series, kind in store.kinds().items()
        }
    return {
        "zones": zones,
        "zone_history": f"2021 to 2024, hourly; {public_zones.KIND}; from {public_zones.CREDIT}",
        "job_logs": {name: log.credit for name, log in logs.items()},
        "downloaded": {download.name: str(download.file) for download in downloads if download.is_cached},
        "providers": list(PROVIDERS),
        "stored": stored,
    }
