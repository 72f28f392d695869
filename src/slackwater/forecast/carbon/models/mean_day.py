"""The mean day of the last week."""

from slackwater.forecast.carbon import baselines


class MeanDay(baselines.Baseline):
    def __init__(self) -> None:
        super().__init__(baselines.mean_day)
