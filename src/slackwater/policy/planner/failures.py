"""What a site's failures so far say about those to come."""

from collections.abc import Sequence

import numpy as np

from slackwater.model.arrays import Floats
from slackwater.model.units import HOUR_MS
from slackwater.policy.view import Reliability

_BAD_SPELL = 4.0  # outages come in spells, and it is in those that jobs run out of retries


class Failures:
    def __init__(self, sites: Sequence[Reliability], checkpoint_every_ms: int | None, retries: int) -> None:
        self._sites, self._tries = sites, retries + 1
        self._saved_every_h = (checkpoint_every_ms or np.inf) / HOUR_MS

    def allow_for(self, run_h: Floats, hosts: Floats) -> tuple[Floats, Floats]:
        """Lengthen runs by what restarts waste. Return the risk of never finishing, and a time to allow."""
        never_finishing, recovery_h = np.zeros((2, *hosts.shape))
        for site, past in enumerate(self._sites):
            if not past.failures_per_host:
                continue
            spared = (1 - min(past.failures_per_host / past.outages, 1)) ** hosts[:, site, None]
            # One more outage than was seen, since the first few say little.
            per_h = (1 - spared) * (past.outages + 1) * HOUR_MS / max(past.watched_ms, 1)
            at_risk = (per_h * np.minimum(run_h[:, site], self._saved_every_h)).clip(1e-12, 50)
            stretches = np.maximum(run_h[:, site] / self._saved_every_h, 1)
            never_finishing[:, site] = self._out_of_tries(_BAD_SPELL * at_risk, stretches).mean(axis=1)
            run_h[:, site] *= np.minimum(np.expm1(at_risk) / at_risk, self._tries)
            recovery_h[:, site] = 2 * _outage_h(past)
        return never_finishing, recovery_h

    def _out_of_tries(self, at_risk: Floats, stretches: Floats) -> Floats:
        """Failures are negative binomial. Its tail is taken as geometric, or as Chernoff's bound if less."""
        tries, failures = self._tries, np.expm1(at_risk) * stretches
        both = (stretches + tries) / (stretches + failures)
        chernoff = tries * np.log(both * failures / tries) + stretches * np.log(both)
        return np.asarray(np.exp(np.minimum(chernoff * (failures < tries), -tries * np.log1p(1 / failures))))


def up_share(past: Reliability, ahead_h: Floats) -> Floats:
    """From the share of hosts that work now, to the share that usually do."""
    usually_down = past.down_ms_per_host / max(past.watched_ms, 1)
    down = usually_down + (past.down_share - usually_down) * np.exp(-ahead_h / _outage_h(past))
    return np.maximum(1 - down, 1e-6)


def _outage_h(past: Reliability) -> float:
    """How long a failed host stays down; an hour until one has come back."""
    return past.down_ms_per_host / past.failures_per_host / HOUR_MS if past.down_ms_per_host else 1.0
