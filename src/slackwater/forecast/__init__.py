"""What can be known in advance, from the past alone: carbon intensity and run times."""

from slackwater.forecast.carbon import FORECASTERS, Forecaster, forecaster_named
from slackwater.forecast.intensity import Outlook, Outlooks
from slackwater.forecast.runtime import RunTimeLearner

__all__ = ["FORECASTERS", "Forecaster", "Outlook", "Outlooks", "RunTimeLearner", "forecaster_named"]
