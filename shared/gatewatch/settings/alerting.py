"""How alerts are stored, shown and delivered."""

from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, HttpUrl, StringConstraints, model_validator

from gatewatch.events import AlertKind
from gatewatch.settings.section import Name, Section

Subject = Literal["alert", "review", "withheld", "mode", "fault"]
Port = Annotated[int, Field(ge=1, le=65_535)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")]
"""The name of an environment variable. Secrets stay out of the site file."""

KAFKA_DESTINATION = "kafka"


class Filter(Section):
    """Which events a destination gets. `kinds` and `gates` pass events that have no kind or no gate."""

    events: frozenset[Subject] = Field(frozenset({"alert"}), min_length=1)
    kinds: frozenset[AlertKind] | None = Field(None, min_length=1)
    gates: frozenset[Name] | None = Field(None, min_length=1)

    def passes(self, subject: Subject, kind: AlertKind | None, gate: str | None) -> bool:
        return (
            subject in self.events
            and (kind is None or self.kinds is None or kind in self.kinds)
            and (gate is None or self.gates is None or gate in self.gates)
        )


class Destination(Section):
    name: Name = Field(description="Names the destination's queue, so keep it when the address changes.")
    only: Filter = Field(default_factory=Filter)
    timeout: float = Field(10, gt=0, le=120, description="Seconds to wait for the receiver.")
    authority: Path | None = Field(None, description="The TLS authority's PEM file, if not the system's.")


class WebhookSettings(Destination):
    url: HttpUrl
    secret_env: Variable = Field(description="Holds the signing secret: whsec_ and then base64.")


class MqttSettings(Destination):
    host: Name
    port: Port | None = Field(None, description="8883 with TLS, 1883 without.")
    tls: bool = True
    username: Name | None = None
    password_env: Variable | None = None
    topic: str | None = Field(
        None, pattern=r"^[^#+\x00]{1,200}$", description="gatewatch/<station> if unset."
    )


class SyslogSettings(Destination):
    host: Name
    port: Port | None = Field(None, description="6514 with TLS, 514 without.")
    transport: Literal["tls", "tcp", "udp"] = "tls"


class Retention(Section):
    infrared_hours: float = Field(72, ge=0, le=24 * 90, description="0 keeps no infrared.")
    dismissed_minutes: float = Field(10, ge=0, description="Infrared's life after a dismissal.")
    passage_days: float = Field(90, ge=8, description="Longer than Kafka's, so that a replay adds nothing.")
    alert_days: float = Field(365, ge=8, description="Alerts, their skeletons and the audit trail.")
    sample_share: float = Field(0.01, ge=0, le=1, description="Of ordinary passages, kept for training.")
    sample_limit: int = Field(5000, ge=0, description="The most such passages kept.")
    reserve_mb: float = Field(500, ge=0, description="Free disk that evidence must leave for alerts.")


class AlertSettings(Section):
    """How alerts are stored, shown and delivered."""

    data: Path = Field(Path("gatewatch-data"), description="Each station gets a folder in here.")
    host: Name = Field("127.0.0.1", description="Where the console and the API listen.")
    port: int = Field(8080, ge=0, le=65_535)
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    fares: bool = Field(True, description="False at a station that has no fare feed.")
    timezone: ZoneInfo | None = Field(None, description="For counts by hour. The machine's if unset.")
    keep: Retention = Field(default_factory=Retention)
    webhooks: tuple[WebhookSettings, ...] = Field((), max_length=20)
    mqtt: tuple[MqttSettings, ...] = Field((), max_length=20)
    syslog: tuple[SyslogSettings, ...] = Field((), max_length=20)

    @property
    def destinations(self) -> tuple[Destination, ...]:
        return (*self.webhooks, *self.mqtt, *self.syslog)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [KAFKA_DESTINATION, *(destination.name for destination in self.destinations)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the destination name {repeated[0]!r} is taken")
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key needs tls_certificate")
        return self
