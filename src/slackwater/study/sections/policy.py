"""An item of `policies`, in any kind of scenario."""

from typing import Any

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from slackwater.study.keys import Section, resolve_path


class PolicyKeys(Section):
    """Any other key is a setting of the policy."""

    model_config = ConfigDict(extra="allow")

    use: Any  # a built-in name, `file.py:Class`, or from Python a class
    name: str | None = Field(None, pattern=r"^\w[\w .,+=%()@-]{0,79}$")  # it names a folder

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"use": written}

    @field_validator("use")
    @classmethod
    def _from_scenario_folder(cls, use: Any, info: ValidationInfo) -> Any:
        return str(resolve_path(use, info)) if isinstance(use, str) and ".py" in use else use
