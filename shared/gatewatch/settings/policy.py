"""When a verdict or a missing fare becomes an alert."""

from pydantic import Field

from gatewatch.settings.section import Section


class PolicySettings(Section):
    min_confidence: float = Field(0.9, ge=0.5, le=1, description="A less sure verdict accuses nobody.")
    fare_validity: float = Field(7, gt=0, le=60, description="Seconds for which a fare is good.")
    tailgate_gap: float = Field(3, gt=0, le=30, description="Seconds behind a payer that make a tailgate.")
    fare_lateness: float = Field(0.7, ge=0, le=30, description="Seconds to wait for a fare that is late.")
    fare_silence: float = Field(
        120, ge=10, le=86_400, description="Seconds without a fare or heartbeat after which the feed is dead."
    )
