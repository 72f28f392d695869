"""One patient, bounded GET."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import sleep
from typing import NamedTuple

from slackwater.model.errors import InputError

TIMEOUT_S = 20.0  # of silence
PAUSES_S = (1.0, 4.0)  # before each retry
LONGEST_PAUSE_S = 60.0

_WORTH_A_RETRY = (408, 429, 500, 502, 503, 504)


class UnavailableError(InputError):
    """A server gave no usable answer. It may do so later."""


class Answer(NamedTuple):
    status: int
    body: bytes
    retry_after_s: float = 0.0


class Limits(NamedTuple):
    size_mib: float
    duration_s: float


def get(who: str, url: str, limits: Limits, headers: Mapping[str, str] | None = None) -> Answer:
    """Ask until the answer is final. Messages name `who`, since the address may hold a password."""
    for pause_s in (*PAUSES_S, None):
        try:
            answer = _get_once(who, url, limits, headers or {})
        except ConnectionError as failure:
            problem, asked_s = str(failure), 0.0
        else:
            if answer.status not in _WORTH_A_RETRY:
                return answer
            problem, asked_s = f"answers with status {answer.status}", answer.retry_after_s
        if asked_s > LONGEST_PAUSE_S:
            raise UnavailableError(f"{who} {problem}, and asks for a pause of {asked_s:,.0f} s.")
        if pause_s is not None:
            sleep(max(pause_s, asked_s))
    raise UnavailableError(f"{who} {problem}, after {len(PAUSES_S) + 1} tries.")


def _get_once(who: str, url: str, limits: Limits, headers: Mapping[str, str]) -> Answer:
    import httpx

    body, deadline_s = bytearray(), time.monotonic() + limits.duration_s
    try:
        # A redirect would take the headers, and so a key, to another host.
        with httpx.stream(
            "GET", url, headers=headers, timeout=TIMEOUT_S, follow_redirects=not headers
        ) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > limits.size_mib * 2**20:
                    raise UnavailableError(f"{who} sends more than the limit of {limits.size_mib:g} MiB.")
                if time.monotonic() > deadline_s:
                    raise UnavailableError(f"{who} takes more than the limit of {limits.duration_s:g} s.")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise InputError(f"the address of {who} is not valid. Write it like https://example.org.") from None
    except httpx.TimeoutException:
        raise ConnectionError("does not answer in time") from None
    except httpx.HTTPError as failure:  # its text may quote a header
        raise ConnectionError(f"cannot be reached ({type(failure).__name__})") from None
    return Answer(reply.status_code, bytes(body), _pause_s(reply.headers.get("Retry-After", "")))


def _pause_s(retry_after: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.isdigit():
            return float(retry_after)
        until = parsedate_to_datetime(retry_after)
        return until.replace(tzinfo=until.tzinfo or UTC).timestamp() - time.time()
    return 0.0
