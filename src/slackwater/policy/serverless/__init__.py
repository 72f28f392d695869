"""The VU thesis' serverless model with interrupts (Muscă, chapter 3). The hosts of a group count as one."""

from slackwater.policy.serverless.overlord import Serverless

__all__ = ["Serverless"]
