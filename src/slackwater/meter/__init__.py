"""From what ran where, to energy, carbon and money, by site and by job."""

from slackwater.meter.sites import Meter, Reading, SiteReading

__all__ = ["Meter", "Reading", "SiteReading"]
