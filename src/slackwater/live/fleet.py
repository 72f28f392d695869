"""A live cluster's hosts and sites as they stand: laid out, fitted, and watched for failures."""

from collections.abc import Sequence

from slackwater.live.cluster import Host
from slackwater.live.config import Config
from slackwater.live.feeds import Feeds
from slackwater.live.fitting import Fitting
from slackwater.live.layout import Layout, sites_of
from slackwater.live.past import Outages
from slackwater.live.roster import Job
from slackwater.model.site import Site


class Fleet:
    def __init__(self, config: Config, feeds: Feeds, hosts: Sequence[Host], now_ms: int) -> None:
        self.config, self.feeds, self.outages = config, feeds, Outages(now_ms)
        self.note(hosts, now_ms)
        self.lay_out()

    def note(self, hosts: Sequence[Host], now_ms: int) -> None:
        self.hosts = {host.name: host for host in hosts}
        self.outages.note(hosts, now_ms)

    def has_changed(self) -> bool:
        return not self.layout.has_the_hosts_of(Layout(self.config, list(self.hosts.values())))

    def lay_out(self) -> None:
        """Hosts are numbered anew, so this is only for between two periods of the ledger."""
        self.layout = Layout(self.config, list(self.hosts.values()))
        self.fitting = Fitting(self.config, self.sites)

    @property
    def sites(self) -> list[Site]:
        return sites_of(self.config, self.layout.groups, self.feeds.supplies)

    def place_of(self, job: Job) -> tuple[int, int]:
        """The site and host group that it last ran on; or else where it is going, and -1."""
        for stint in reversed(job.work.stints):
            if place := self.layout.place.get(stint.host):
                return place[:2]
        return job.site, -1
