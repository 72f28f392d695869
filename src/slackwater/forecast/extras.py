"""Libraries that the base install leaves out."""

from importlib.util import find_spec

from slackwater.model.errors import InputError


def require(module: str, extra: str) -> None:
    """Say how to install a missing library, without paying to import one that is there."""
    if find_spec(module) is None:
        raise InputError(f"this model needs {module}. Run: pip install 'slackwater[{extra}]'")
