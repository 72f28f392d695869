"""Places a graph without cycles in layers, so that every link points up and passes between the boxes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from statistics import fmean

_GAP_PX = 14
_BETWEEN_LAYERS_PX = 22
_SWEEPS = 12

Size = tuple[float, float]


@dataclass(eq=False)
class Box:
    """`x` and `y` are of its centre."""

    width: float
    height: float
    layer: int
    x: float = 0
    y: float = 0
    above: list["Box"] = field(default_factory=list)
    below: list["Box"] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    boxes: dict[str, Box]
    routes: list[list[Box]]  # for each link, from its subject to its object; the second box is its label's
    width: float
    height: float


def lay_out(sizes: Mapping[str, Size], links: Sequence[tuple[str, str, Size]]) -> Layout:
    """Nodes take the even layers, and labels the odd ones. A link has a box in each layer that it crosses."""
    subjects = {node: [subject for subject, end, _ in links if end == node] for node in sizes}
    boxes: dict[str, Box] = {}
    for node in TopologicalSorter(subjects).static_order():
        boxes[node] = Box(*sizes[node], max((boxes[each].layer + 2 for each in subjects[node]), default=0))
    routes = []
    for subject, end, label in links:
        first, last = boxes[subject], boxes[end]
        bends = [Box(0, 0, layer) for layer in range(first.layer + 2, last.layer)]
        routes.append([first, Box(*label, first.layer + 1), *bends, last])
        for lower, upper in pairwise(routes[-1]):
            lower.above.append(upper)
            upper.below.append(lower)
    by_layer = defaultdict(list)
    for box in [*boxes.values(), *(box for route in routes for box in route[1:-1])]:
        by_layer[box.layer].append(box)
    layers = [by_layer[layer] for layer in sorted(by_layer)]
    _untangle(layers)
    for _ in range(4 * _SWEEPS):
        for layer in layers:
            _place(layer, [fmean([each.x for each in box.above + box.below] or [box.x]) for box in layer])
    left, top = min(layer[0].x - layer[0].width / 2 for layer in layers), 0.0
    for layer in reversed(layers):
        height = max(box.height for box in layer)
        for box in layer:
            box.x, box.y, box.height = box.x - left, top + height / 2, box.height or height
        top += height + _BETWEEN_LAYERS_PX
    right = max(layer[-1].x + layer[-1].width / 2 for layer in layers)
    return Layout(boxes, routes, right, top - _BETWEEN_LAYERS_PX)


def _untangle(layers: list[list[Box]]) -> None:
    """Sort each layer by where its neighbours are, up and down in turn. Keep the order that crosses least."""
    tried = []
    for sweep in range(_SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wanted = {
                box: fmean([e.x for e in (box.above if sweep % 2 else box.below)] or [box.x]) for box in layer
            }
            layer.sort(key=wanted.__getitem__)
            _place(layer, [wanted[box] for box in layer])
        tried.append((sum(map(_crossings, layers)), [list(layer) for layer in layers]))
    layers[:] = min(tried, key=lambda each: each[0])[1]


def _crossings(layer: list[Box]) -> int:
    lines = [(box.x, upper.x) for box in layer for upper in box.above]
    return sum(a[0] < b[0] and a[1] > b[1] for a in lines for b in lines)


def _place(layer: list[Box], wanted: list[float]) -> None:
    """As near as their order allows: boxes that would overlap move together, to the mean of their wishes."""
    offsets = [0, *accumulate((a.width + b.width) / 2 + _GAP_PX for a, b in pairwise(layer))]
    pools: list[list[float]] = []
    for x, offset in zip(wanted, offsets, strict=True):
        pools.append([x - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = [fmean(pool) for pool in pools for _ in pool]
    for box, start, offset in zip(layer, starts, offsets, strict=True):
        box.x = start + offset
