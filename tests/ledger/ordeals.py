"""Run by test_live.py in a process of their own, since they fork and set limits."""

import os
import random
import resource
import signal
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from ledger.keeping import begin_live, describe_live, live_hour, verified
from slackwater import InputError
from slackwater.ledger.writer import open_writer


def write(path, hours, acknowledge):
    """It opens and closes the ledger often, so that kills meet that too."""
    begin_live(path)
    for hour in hours:
        with open_writer(path) as writer:
            if not writer.ledger.runs:
                describe_live(writer)
            live_hour(writer, hour)
            acknowledge(writer.ledger.chain.head[1])


def kills(folder):
    write(folder / "warm", [0], lambda head: None)
    began_s = time.monotonic()
    write(folder / "timed", range(3), lambda head: None)
    longest_s, chance, acknowledged_in_all = time.monotonic() - began_s, random.Random(0), 0
    for number in range(200):
        if number % 8 == 0:
            path, heads = folder / str(number), []
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                write(
                    path, count(len(heads)), lambda head, pipe=writing: os.write(pipe, f"{head}\n".encode())
                )
            finally:
                os._exit(1)
        os.close(writing)
        time.sleep(chance.uniform(0, longest_s))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        with os.fdopen(reading) as pipe:
            heads += (new := pipe.read().split())
        acknowledged_in_all += len(new)
        if heads or path.exists():
            for run in verified(path, kept_head=heads[-1] if heads else None).runs:
                assert len(heads) <= run.periods <= len(heads) + 1
                assert run.energy_kwh == pytest.approx(0.125 * run.periods)
    assert acknowledged_in_all >= 20, "the kills came too soon to prove anything"


def full_disk(folder):
    path, heads, (_, most) = folder / "l", [], resource.getrlimit(resource.RLIMIT_FSIZE)
    write(path, [0], heads.append)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100_000, most))
    with pytest.raises(InputError, match="Make room on its disk"):
        write(path, range(1, 1000), heads.append)
    assert verified(path, kept_head=heads[-1]).runs[0].periods >= len(heads) > 1
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
    write(path, [len(heads), len(heads) + 1], heads.append)
    assert verified(path).runs[0].energy_kwh == pytest.approx(0.125 * len(heads))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
