"""The pretrained model amazon/chronos-2."""

from slackwater.forecast.carbon.chronos import Chronos


class Chronos2(Chronos):
    def __init__(self) -> None:
        super().__init__("amazon/chronos-2")
