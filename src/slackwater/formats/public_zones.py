"""The zones whose history from 2021 to 2024 is public, and the checksums that their files are known by."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from slackwater.model.signal import IntensityKind

REPOSITORY = "atlarge-research/OpenDC-STEAM"
COMMIT = "4ee975240a4662c153830f4a09d887518d57bd8d"
CREDIT = f"Electricity Maps, as published in {REPOSITORY}"
KIND = IntensityKind("average", "life-cycle", "CO2e")


@cache
def checksums() -> Mapping[str, str]:
    """The SHA-256 of each zone's file."""
    _header, *rows = files(__package__).joinpath("public_zones.tsv").read_text("utf-8").splitlines()
    return dict(row.split("\t") for row in rows)
