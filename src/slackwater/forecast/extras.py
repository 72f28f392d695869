"""Libraries that the base install leaves out."""

from importlib.util import find_spec

from slackwater.model.errors import InputError


def require(module: str, extra: str, who: str = "this model") -> None:
    """Say how to install a missing library, without paying to import one that is there."""
    if find_spec(module) is None:
        raise InputError(f"{who} needs {module}. Run: pip install 'slackwater[{extra}]'")
