"""What the page, the metrics and the JSON may all say of a saving."""

from slackwater.live.status import Estimate, Status, Trouble


def failing_open(status: Status) -> bool:
    return any(trouble is not Trouble.CLUSTER for trouble in status.troubles)


def claimed(status: Status) -> Estimate | None:
    return None if failing_open(status) else status.estimate
