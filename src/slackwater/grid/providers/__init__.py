"""Live providers, each a module with a class that follows `Provider`."""

import re
from collections.abc import Callable, Mapping

from slackwater.grid.providers.api import Provider
from slackwater.grid.providers.carbon_aware_sdk import CarbonAwareSdk
from slackwater.grid.providers.electricity_maps import ElectricityMaps
from slackwater.grid.providers.neso import Neso
from slackwater.grid.providers.watttime import WattTime
from slackwater.model.errors import InputError, unknown

PROVIDERS: Mapping[str, Callable[[str], Provider]] = {
    "electricity-maps": ElectricityMaps,
    "watttime": WattTime,
    "neso": Neso,
    "carbon-aware-sdk": CarbonAwareSdk,
}


def series_name(written: str) -> str:
    """`PROVIDER:ZONE` in its one spelling."""
    if not (parts := re.fullmatch(r"([^:]+):(\w[\w-]{0,63})", written, re.ASCII)):
        raise InputError(f"{written!r} is not PROVIDER:ZONE. Write it like neso:GB or electricity-maps:DE.")
    provider, zone = parts[1].lower(), parts[2]
    if provider not in PROVIDERS:
        raise InputError(unknown("provider", provider, PROVIDERS))
    return f"{provider}:{zone if PROVIDERS[provider] is CarbonAwareSdk else zone.upper()}"


def connect(series: str) -> Provider:
    provider, zone = series_name(series).split(":")
    return PROVIDERS[provider](zone)
