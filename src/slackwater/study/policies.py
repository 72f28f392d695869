"""Finds the policies that a scenario names, built in or the user's own."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slackwater.model.errors import InputError, unknown
from slackwater.policy import POLICIES, Policy, built_in
from slackwater.study.schema import PolicyKeys


@dataclass(frozen=True)
class NamedPolicy:
    """Each run makes its own policy object, since a policy may keep state."""

    name: str
    factory: Callable[..., Policy]
    settings: dict[str, Any]

    def make(self) -> Policy:
        return self.factory(**deepcopy(self.settings))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report a fault of the policy as bad input, unless it is a fault of ours."""
        try:
            yield
        except InputError as error:
            raise InputError(f"policy {self.name}: {error}") from error
        except Exception as error:
            if self.factory.__module__.startswith("slackwater."):
                raise
            raise InputError(f"policy {self.name}: {_describe(error)}") from error


def find_policy(keys: PolicyKeys) -> NamedPolicy:
    settings = dict(keys.model_extra or {})
    if callable(keys.use):
        factory, name = keys.use, getattr(keys.use, "__name__", "policy").strip("<>")
    elif ".py" in (use := str(keys.use)):
        factory, name = _load_class(use)
    elif (name := use.lower()) in POLICIES:
        factory = built_in(name)
    else:
        raise InputError(f"{unknown('policy', use, POLICIES)} Name your own as `use: file.py:Class`.")

    signature = inspect.signature(factory)
    try:
        signature.bind(**settings)
    except TypeError as error:
        strange = [setting for setting in settings if setting not in signature.parameters]
        if strange and signature.parameters:
            raise InputError(unknown("setting", strange[0], signature.parameters)) from None
        raise InputError(f"{name} {'has no settings' if strange else f'is {error}'}.") from None
    return NamedPolicy(keys.name or name, factory, settings)


def _load_class(use: str) -> tuple[Callable[..., Policy], str]:
    file, _, name = use.rpartition(":")
    if not file.endswith(".py") or not Path(file).is_file():
        raise InputError(f"{use} does not name a class in a file that exists. Write it as file.py:Class.")
    sys.path.append(str(Path(file).absolute().parent))  # as for a script, modules beside it can be imported
    try:
        defined = runpy.run_path(file)
    except Exception as error:
        raise InputError(_describe(error)) from error
    policies = {
        key: value for key, value in defined.items() if isinstance(value, type) and hasattr(value, "decide")
    }
    if name not in policies:
        raise InputError(f"{file} has no class {name!r} with a method `decide(self, view)`.")
    return policies[name], name


def _describe(error: Exception) -> str:
    """The error, and the last line of the user's own code on the way to it."""
    package = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((package, "<")) and "/lib/python" not in frame.filename
    ]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    return f"{place}{type(error).__name__}: {error}"
