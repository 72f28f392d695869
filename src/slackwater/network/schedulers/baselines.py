"""GreenCloud's schedulers that are blind to the network."""

from slackwater.network.view import NetworkView


class RoundRobin:
    def place(self, view: NetworkView) -> int:
        return view.number % view.fabric.servers


class Random:
    def place(self, view: NetworkView) -> int:
        return int(view.random.integers(view.fabric.servers))


class Green:
    """The first server that admits the task, so that the others can sleep."""

    def place(self, view: NetworkView) -> int | None:
        server = int(view.admits.argmax())
        return server if view.admits[server] else None
