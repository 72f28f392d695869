"""Slurm's short way to write many hosts: `gpu[01-03,07],login1`."""

import re
from itertools import product
from math import prod

MAX_HOSTS = 1_000_000  # in one list
MAX_NAME_LENGTH = 255

_ENTRY = re.compile(r"(?:[^,\s\[\]]|\[[^\[\]]*+\])++")


def expand(written: str) -> list[str]:
    """Every name. A ValueError says what is wrong, and leaves the place to the caller."""
    if _ENTRY.sub("", written).strip(", \t"):
        raise ValueError(f"{written[:60]!r} has an unmatched bracket, so it may have been cut short.")
    names: list[str] = []
    for entry in _ENTRY.findall(written):
        texts, numbers = (parts := re.split(r"[\[\]]", entry))[::2], [_runs(part) for part in parts[1::2]]
        longest = sum(map(len, texts)) + sum(max(len(f"{r.stop - 1:0{w}}") for r, w in n) for n in numbers)
        if longest > MAX_NAME_LENGTH:
            raise ValueError(f"{entry[:60]!r} is over the limit of {MAX_NAME_LENGTH} characters in a name.")
        if len(names) + prod(sum(len(run) for run, _ in runs) for runs in numbers) > MAX_HOSTS:
            raise ValueError(f"{written[:60]!r} is over the limit of {MAX_HOSTS:,} hosts.")
        endings = (
            [f"{number:0{width}}{text}" for run, width in runs for number in run]
            for runs, text in zip(numbers, texts[1:], strict=True)
        )
        names += map("".join, product(texts[:1], *endings))
    return names


def _runs(written: str) -> list[tuple[range, int]]:
    """The numbers of `01-03,07`, each run with the width to which it is padded."""
    runs = []
    for part in written.split(","):
        match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part.strip())
        if not match or not (run := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise ValueError(f"{part[:60]!r} is not a range of hosts, such as 01-16.")
        runs.append((run, len(match[1])))
    return runs
