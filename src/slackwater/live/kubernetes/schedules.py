"""How soon a CronJob runs again. A held Job counts as active, so it would block the next or be replaced."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from slackwater.live.kubernetes.api import Object
from slackwater.model.errors import InputError
from slackwater.model.units import SECOND_MS, parse_duration_ms

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_RUNS = 100


def period_ms(cron_job: Object) -> int:
    return _shortest_gap_ms(cron_job["spec"]["schedule"])


@lru_cache(maxsize=4096)
def _shortest_gap_ms(schedule: str) -> int:
    """That needs no time zone, which a schedule often leaves to the control plane. 0 if it is not known."""
    schedule = re.sub(r"^(CRON_)?TZ=\S+", "", schedule).strip().replace("?", "*")
    try:
        if schedule.startswith("@every"):
            return parse_duration_ms(schedule.removeprefix("@every"))
        runs = islice(CronSim(_NAMED.get(schedule, schedule), datetime(2024, 1, 1, tzinfo=UTC)), _RUNS)
        return SECOND_MS * int(min(((b - a).total_seconds() for a, b in pairwise(runs)), default=0))
    except (CronSimError, InputError):
        return 0
