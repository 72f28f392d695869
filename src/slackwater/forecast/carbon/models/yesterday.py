"""The last 24 hours, again and again."""

from slackwater.forecast.carbon import baselines


class Yesterday(baselines.Baseline):
    def __init__(self) -> None:
        super().__init__(baselines.yesterday)
