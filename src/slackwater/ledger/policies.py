"""What a ledger says of a policy."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from slackwater import policy
from slackwater.policy import POLICIES, Policy

_QUANTITY = re.compile(r"-?\d{1,9}(\.\d+)? ?[a-zA-Z%/]{0,7}|True|False|None")
_SECRET_NAME = re.compile("key|token|secret|pass|pin|auth|credential", re.IGNORECASE)


def describe_policy(
    factory: Callable[..., Policy], settings: Mapping[str, object], forecast: str
) -> dict[str, object]:
    """A user's own policy may be given secrets, so of its settings only plain quantities are kept."""
    name, ours = getattr(factory, "__qualname__", "policy"), None
    if factory.__module__.startswith(f"{policy.__name__}."):
        ours = next((use for use, home in POLICIES.items() if home.endswith(f":{name}")), None)
    if ours:
        defaults = {key: each.default for key, each in inspect.signature(factory).parameters.items()}
        kept = json.loads(json.dumps(defaults | dict(settings), default=str))
    else:
        kept = {
            key: str(value)
            if _QUANTITY.fullmatch(str(value)) and not _SECRET_NAME.search(key)
            else "(withheld)"
            for key, value in settings.items()
        }
    return {
        "use": ours or name,
        "built_in": bool(ours),
        "settings": kept,
        "forecast": forecast,
        "slackwater": version("slackwater"),
        "code": code_hash() if ours else _own_code_hash(factory),
    }


@cache
def code_hash() -> str:
    """Of all built-in policies, since they share code."""
    files = sorted(Path(policy.__file__).parent.rglob("*.py"))
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _own_code_hash(factory: Callable[..., Policy]) -> str | None:
    code = getattr(getattr(factory, "decide", factory), "__code__", None)
    return (
        sha256(file.read_bytes()).hexdigest() if code and (file := Path(code.co_filename)).is_file() else None
    )
