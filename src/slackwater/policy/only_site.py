"""A baseline that ignores carbon, and uses one site."""

from collections.abc import Iterator

from slackwater.model.errors import InputError, unknown
from slackwater.policy.protocol import Decision, Release
from slackwater.policy.view import View


class OnlySite:
    """Release every job at once, to one site if it may go there."""

    on_arrival_only = ignores_grid = True

    def __init__(self, site: str) -> None:
        self.site = str(site)

    def decide(self, view: View) -> Iterator[Decision]:
        names = [site.name for site in view.sites]
        if self.site not in names:
            raise InputError(unknown("site", self.site, names))
        site, jobs = names.index(self.site), view.arrived
        may_go = jobs.allowed[:, site]
        yield Release(jobs.index[may_go], f"Sent to {self.site} on arrival.", site=site)
        yield Release(jobs.index[~may_go], f"Released on arrival: it cannot run at {self.site}.")
