"""From what ran where, to energy, carbon and money, by site and by job."""

from slackwater.meter.sites import Meter, Reading, SiteReading
from slackwater.meter.snapshots import Camera, Snapshots

__all__ = ["Camera", "Meter", "Reading", "SiteReading", "Snapshots"]
