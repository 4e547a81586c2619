"""How the services reach Kafka, Redis and Ray."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from gatewatch.settings.section import Name, Section

Hours = Annotated[float, Field(ge=0.05, le=24 * 365)]


class TlsSettings(Section):
    enabled: bool = False
    authority: Path | None = Field(None, description="The authority's PEM file, if not the system's.")
    certificate: Path | None = Field(None, description="This client's PEM file, for mutual TLS.")
    key: Path | None = Field(None, description="The certificate's key, unless it is in the same file.")

    @model_validator(mode="after")
    def _files_are_used(self) -> Self:
        if not self.enabled and (self.authority or self.certificate or self.key):
            raise ValueError("certificates are named, but `enabled` is not true")
        return self


class Retention(Section):
    """Hours for which a new topic keeps its messages."""

    skeletons: Hours = 6
    infrared: Hours = 0.1
    passages: Hours = 24
    verdicts: Hours = 24
    fares: Hours = 24
    alerts: Hours = 168
    dead_letters: Hours = 168


class KafkaSettings(Section):
    brokers: Name = Field("127.0.0.1:9092", description="host:port, several separated by commas.")
    username: Name | None = None
    password: SecretStr | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    tls: TlsSettings = Field(default_factory=TlsSettings)
    partitions: int = Field(4, ge=1, le=1000, description="Of a new topic; the most instances of a service.")
    replication: int | None = Field(None, ge=1, le=9, description="Of a new topic; by default the broker's.")
    retention_hours: Retention = Field(default_factory=Retention)

    @model_validator(mode="after")
    def _login_is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("give both a username and a password, or neither")
        return self


class RedisSettings(Section):
    host: Name = "127.0.0.1"
    port: int = Field(6379, ge=1, le=65_535)
    username: Name | None = None
    password: SecretStr | None = None
    tls: TlsSettings = Field(default_factory=TlsSettings)
    infrared_seconds: int = Field(120, ge=10, le=3600, description="How long infrared waits for an alert.")


class InferenceSettings(Section):
    model: str | None = Field(None, description="A bundled model or a bundle's folder; else the cascade.")
    ray_address: Name | None = Field(None, description="A Ray cluster to join; else a local one starts.")
    min_replicas: int = Field(1, ge=1, le=1000, description="Of the model that reads every passage.")
    max_replicas: int = Field(2, ge=1, le=1000, description="Of each model.")
    scale_down_seconds: float = Field(120, ge=1, le=86_400, description="Of calm before a replica goes.")
    gpu_share: float = Field(0.25, ge=0, le=1, description="Of a GPU for a replica, where there is one.")
    second_opinion_seconds: float = Field(
        0.25, gt=0, le=60, description="The longest that a verdict waits for second opinions."
    )

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise ValueError("min_replicas is above max_replicas")
        return self


class StreamSettings(Section):
    prefix: str = Field(
        "", pattern=r"^[A-Za-z0-9._-]{0,100}$", description="Put before each topic, group and Redis key."
    )
    pool: Name | None = Field(None, description="Names the windowing instances that share several stations.")
    camera_silence: float = Field(
        3, ge=0.5, le=600, description="Seconds without a message after which open passages are closed."
    )
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    redis: RedisSettings = Field(default_factory=RedisSettings)
    inference: InferenceSettings = Field(default_factory=InferenceSettings)
