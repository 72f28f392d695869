"""Carbon data from downloads and providers, and the store of what providers have published."""

from slackwater.grid.loading import file_behind, load_grid, names_a_series
from slackwater.grid.pulling import pull
from slackwater.grid.stored import published_forecaster
from slackwater.grid.zones import providers_for

__all__ = ["file_behind", "load_grid", "names_a_series", "providers_for", "published_forecaster", "pull"]
