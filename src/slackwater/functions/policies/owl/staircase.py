"""The order in which mixes are tried. A search yields a mix, is sent whether it held, and keeps the best."""

from collections.abc import Generator

Search = Generator[dict[int, int], bool, None]


def alone(function: int, plain: int, safe: list[dict[int, int]]) -> Search:
    """From one more than a VM holds without overcommitment."""
    count = plain
    while (yield {function: count + 1}):
        count += 1
        safe[:] = [{function: count}]
    safe[:] = [{function: count}]


def together(a: int, most_a: int, b: int, most_b: int, safe: list[dict[int, int]]) -> Search:
    """Add one of `b` until a rule breaks, take away one of `a`, and go on."""
    of_a, of_b = most_a, 1
    while of_a and of_b <= most_b:
        if (yield {a: of_a, b: of_b}):
            safe[:] = [*(mix for mix in safe if mix[a] > of_a), {a: of_a, b: of_b}]
            of_b += 1
        else:
            of_a -= 1
