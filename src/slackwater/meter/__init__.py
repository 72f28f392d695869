"""From what ran where, to energy, carbon and money, by site and by job."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slackwater.meter.sites import Meter, Reading, SiteReading
    from slackwater.meter.snapshots import Camera, Snapshots

__all__ = ["Camera", "Meter", "Reading", "SiteReading", "Snapshots"]


def __getattr__(name: str) -> object:
    """Import on first use, since a network needs only the power curves."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module(f"{__name__}.{'snapshots' if name in ('Camera', 'Snapshots') else 'sites'}"), name
    )
