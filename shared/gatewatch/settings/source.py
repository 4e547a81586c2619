"""Where ingest gets a camera's frames."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gatewatch.settings.section import Name, Section


class IngestSettings(Section):
    speed: float = Field(1, gt=0, le=1e6, description="Seconds of a recording played in a second.")
    clock: Literal["now", "recording"] = Field(
        "now", description="Whether recordings are moved to the present or keep their own times."
    )
    pack: float = Field(0.1, ge=0.02, le=1, description="Seconds of frames in one message.")
    buffer_megabytes: float = Field(256, gt=0, le=65_536, description="Held through a broker outage.")
    state: Path = Field(Path("gatewatch-data"), description="The folder that remembers how far play has got.")
    host: str = Field("127.0.0.1", description="Where network sources connect.")
    port: int = Field(8765, ge=1, le=65_535)
    certificate: Path | None = Field(None, description="A PEM file; turns ws:// into wss://.")
    key: Path | None = Field(None, description="The certificate's key, unless it is in the same file.")
    plaintext: bool = Field(False, description="Allow ws:// beyond loopback, as behind a TLS proxy.")


class InfraredSettings(Section):
    rate: float = Field(10, ge=0, le=30, description="Pictures a second near a gate; 0 sends none.")
    white: int = Field(1000, ge=1, le=65_535, description="The 16-bit reading that is shown as white.")
    size: int = Field(256, ge=64, le=1024, description="A larger crop is scaled down to this many pixels.")
    quality: int = Field(75, ge=20, le=95, description="JPEG quality.")


class _Source(Section):
    infrared: InfraredSettings = Field(default_factory=InfraredSettings)


class ReplaySettings(_Source):
    loop: bool = False
    skip: float = Field(0, ge=0, le=1e6, description="Seconds into the recording at which to begin.")


class RecordingSettings(ReplaySettings):
    kind: Literal["recording"]
    path: Path = Field(description="Any file that `analyze` reads, relative to the site file.")
    fares: Path | None = Field(None, description="A fares file on the recording's clock.")


class SimulatorSettings(ReplaySettings):
    kind: Literal["simulator"]
    loop: bool = True
    seconds: float = Field(120, ge=10, le=3600, description="The length of one loop.")
    seed: int = Field(0, ge=0)
    passages_per_minute: float = Field(30, ge=0, le=200)
    fraud_share: float = Field(0.05, ge=0, le=1)
    faults: float = Field(0.5, ge=0, le=1, description="How badly the simulated tracker behaves.")
    fares: bool = Field(True, description="Publish the simulated fares.")


class _Device(_Source):
    open_timeout: float = Field(
        900,
        gt=0,
        le=86_400,
        description="Seconds allowed for a first frame. SDKs compile models on first use.",
    )
    frame_timeout: float = Field(5, ge=1, le=600, description="Seconds without a frame before a restart.")


class AzureKinectSettings(_Device):
    kind: Literal["azure_kinect", "orbbec_femto"]
    serial: Name | None = Field(None, description="Needed when the host has several cameras.")
    wide: bool = Field(False, description="A 120 degree view that reaches 2.9 m, not 75 degrees and 3.9 m.")
    processor: Literal["gpu", "cuda", "tensorrt", "directml", "cpu"] = "gpu"
    sensor_library: Path | None = Field(None, description="libk4a; a Femto needs Orbbec's build of it.")
    tracker_library: Path | None = Field(None, description="libk4abt.")


class ZedSettings(_Device):
    kind: Literal["zed"]
    serial: int | None = Field(None, gt=0, description="Needed when the host has several cameras.")
    joints: Annotated[Literal[18, 34, 38], BeforeValidator(lambda count: int(str(count)))] = 34
    accuracy: Literal["fast", "medium", "accurate"] = "medium"


class NetworkSettings(_Source):
    kind: Literal["network"]
    token_file: Path = Field(description="Holds the camera's secret. Made, if absent, when ingest starts.")
    clock: Literal["slewed", "sender"] = Field(
        "slewed", description="`sender` takes the tracker's times as they are: it keeps the fares' clock."
    )


class PluginSettings(_Device):
    kind: Literal["plugin"]
    name: Name = Field(description="An entry point in the group gatewatch.sources.")
    options: dict[str, Any] = Field(default_factory=dict)


DeviceSettings = AzureKinectSettings | ZedSettings | PluginSettings
SourceSettings = Annotated[
    RecordingSettings | SimulatorSettings | NetworkSettings | DeviceSettings, Field(discriminator="kind")
]
