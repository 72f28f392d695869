"""How slow each function may be, learned from its first warm requests on VMs that are not overcommitted."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from slackwater.functions.protocol import Functions, FunctionsView, Requests
from slackwater.functions.rules import LEAST_WINDOW, percentile_s
from slackwater.model.arrays import Bools

_ENOUGH = 200  # requests, after which a baseline stands


class Limits:
    def __init__(self, functions: Functions) -> None:
        self._rules = functions.rules
        self._samples_s: defaultdict[int, list[float]] = defaultdict(list)
        self._is_learning = np.ones(len(self._rules), bool)
        self.percentile = np.array([rule.percentile for rule in self._rules])
        self.baseline_s, self.limit_s = np.full((2, len(self._rules)), np.nan)

    @property
    def is_known(self) -> Bools:
        return np.asarray(~np.isnan(self.limit_s))

    def learn(self, view: FunctionsView, ignored: Collection[int]) -> None:
        """Those `ignored` are under suspicion, and may be slow wherever they run."""
        requests, is_learning = view.requests, self._is_learning.copy()
        is_learning[list(ignored)] = False
        tells = requests.is_warm & ~requests.is_overcommitted & is_learning[requests.function]
        functions = requests.function[tells].tolist()
        for function, latency_s in zip(functions, requests.latency_s[tells].tolist(), strict=True):
            self._samples_s[function].append(latency_s)
        for function in set(functions):
            rule, samples_s = self._rules[function], self._samples_s[function]
            if len(samples_s) >= LEAST_WINDOW:
                self.baseline_s[function] = percentile_s(np.array(samples_s), rule.percentile)
                self.limit_s[function] = rule.limit_s or rule.ratio * self.baseline_s[function]
            if len(samples_s) >= _ENOUGH:
                self._is_learning[function] = False
                del self._samples_s[function]

    def are_slow(self, requests: Requests, tolerance: float = 1) -> Bools:
        """Cold starts never are. With less `tolerance`, the limit is nearer to the baseline."""
        limit_s = self.limit_s - (1 - tolerance) * (self.limit_s - self.baseline_s).clip(min=0)
        is_over = requests.latency_s > limit_s[requests.function]
        return np.asarray(requests.is_killed | (requests.is_warm & is_over))
