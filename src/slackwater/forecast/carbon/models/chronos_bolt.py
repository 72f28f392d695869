"""The pretrained model amazon/chronos-bolt-small."""

from slackwater.forecast.carbon.chronos import Chronos


class ChronosBolt(Chronos):
    def __init__(self) -> None:
        super().__init__("amazon/chronos-bolt-small")
