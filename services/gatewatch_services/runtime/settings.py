"""The site file, overridden by variables such as GATEWATCH_STREAM__KAFKA__PASSWORD."""

from os import PathLike
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from gatewatch.errors import GatewatchError
from gatewatch.settings.alerting import AlertSettings
from gatewatch.settings.stream import StreamSettings
from gatewatch.site import Site, load_site


class _Sections(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GATEWATCH_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True
    )

    stream: StreamSettings = Field(default_factory=StreamSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_service_site(path: str | PathLike[str]) -> Site:
    site = load_site(path)
    sections = _overridden(site.model_dump(include={"stream", "alerts"}, exclude_unset=True))
    return site.model_copy(update={"stream": sections.stream, "alerts": sections.alerts})


def load_stream_settings(path: str | PathLike[str] | None) -> StreamSettings:
    """For a service that can do without a site file."""
    return _overridden({}).stream if path is None else load_service_site(path).stream


def _overridden(values: dict[str, Any]) -> _Sections:
    try:
        return _Sections(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        variable = "GATEWATCH_" + "__".join(map(str, problem["loc"])).upper()
        cause = "unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise GatewatchError(f"{variable}: {cause.removeprefix('Value error, ')}") from None
    except SettingsError as error:
        raise GatewatchError(
            f"a GATEWATCH_ variable that holds a list or section is not JSON: {error}"
        ) from None
