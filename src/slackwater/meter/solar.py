"""Solar output against a site's real draw, instant by instant. A surplus is lost, and earns nothing."""

import numpy as np

from slackwater.model.signal import Signal


def net_of_solar(load_w: Signal, solar_w: Signal) -> Signal:
    """What is left for the grid to supply."""
    solar_w = solar_w.between(load_w.from_ms, load_w.to_ms)
    net_w = Signal.sum([load_w, Signal(solar_w.edges_ms, -solar_w.values)], load_w.from_ms, load_w.to_ms)
    return Signal(net_w.edges_ms, net_w.values.clip(min=0.0))


def blended_intensity(grid: Signal, load_w: Signal, solar_w: Signal) -> Signal:
    """Of the site's whole supply, in which work and idle power share alike."""
    net_w = net_of_solar(load_w, solar_w)
    edges_ms = np.union1d(net_w.edges_ms, grid.edges_ms)
    starts_ms = edges_ms[:-1]
    from_grid = net_w.at(starts_ms) / np.maximum(load_w.at(starts_ms), 1e-9)
    return Signal(edges_ms, grid.at(starts_ms) * from_grid)
