"""The last value, for ever."""

from slackwater.forecast.carbon import baselines


class Persistence(baselines.Baseline):
    def __init__(self) -> None:
        super().__init__(baselines.persistence)
