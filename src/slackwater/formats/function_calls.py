"""Azure's traces of function calls and model requests, which are easily taken for job logs."""

from typing import NoReturn

from slackwater.formats.source import Source

_TELLING_COLUMNS = (("HashApp", "HashOwner"), ("app", "func"), ("ContextTokens", "GeneratedTokens"))


def recognises(source: Source) -> bool:
    return any(all(map(source.sheet.find, names)) for names in _TELLING_COLUMNS)


def read(source: Source) -> NoReturn:
    raise source.error(
        "this is a trace of calls to functions or to a model, not of jobs: its rows hold no cores and "
        "cannot wait. Give a log of batch jobs."
    )
