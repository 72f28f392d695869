"""What can be known in advance, from the past alone: carbon intensity and run times."""

from slackwater.forecast.intensity import FORECASTERS, Forecaster, Outlook, Outlooks
from slackwater.forecast.runtime import RunTimeLearner

__all__ = ["FORECASTERS", "Forecaster", "Outlook", "Outlooks", "RunTimeLearner"]
