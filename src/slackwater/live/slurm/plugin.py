"""The submit plugin, filled in from a configuration."""

import os
import re
from collections.abc import Mapping
from importlib.resources import files
from string import Template

from slackwater.live.config import Config
from slackwater.model.errors import InputError
from slackwater.model.units import SECOND_MS, TIME


def plugin_lua(config: Config) -> str:
    if config.slurm is None:
        raise InputError("this configuration is for Kubernetes. The plugin needs one with the key `slurm`.")
    return Template(files(__package__).joinpath("job_submit.lua").read_text()).substitute(
        qos=_table(dict.fromkeys((name.lower() for name in config.slurm.qos), "true")),
        partitions=_table(dict.fromkeys(config.slurm.partitions, "true")),
        grace_s=config.slurm.grace // SECOND_MS,
        slack_s=config.jobs.slack // SECOND_MS,
        max_slack_s=config.jobs.max_slack // SECOND_MS,
        units_s=_table({unit: f"{ms / SECOND_MS:.10g}" for unit, ms in TIME.units.items()}),
    )


def _table(values: Mapping[str, str]) -> str:
    return "{" + ", ".join(f'["{_escaped(name)}"] = {value}' for name, value in values.items()) + "}"


def _escaped(text: str) -> str:
    return re.sub(rb"[^\w.-]", lambda match: b"\\%03d" % match[0][0], os.fsencode(text)).decode()
