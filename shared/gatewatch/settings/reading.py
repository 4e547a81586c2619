"""What a recording's own contents cannot settle."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from gatewatch.settings.section import Section

LengthUnit = Literal["m", "cm", "mm", "inch", "foot"]
TimeUnit = Literal["s", "ms", "us", "100ns", "ns"]
DateOrder = Literal["day_first", "month_first"]
TrackerName = Literal[
    "azure-kinect",
    "azure-kinect-26",
    "kinect-v2",
    "kinect-v1",
    "nuitrack",
    "nuitrack-25",
    "zed-18",
    "zed-34",
    "zed-38",
]


class ReadingSettings(Section):
    """What a recording's own contents cannot settle. Whatever is left out is worked out from the file."""

    units: LengthUnit | None = Field(None, description="Of the joints' coordinates.")
    time_unit: TimeUnit | None = Field(None, description="Of times that are written as plain numbers.")
    rate: float | None = Field(
        None, ge=1, le=1000, description="Frames a second. Replaces the file's own times, starting from 0."
    )
    tracker: TrackerName | None = Field(None, description="Whose order unnamed joints are in.")
    mirrored: bool = Field(False, description="The axes are left-handed, so x is negated on reading.")
    date_order: DateOrder | None = Field(None, description="How to read a date such as 01/02/2026.")
    timezone: str = Field("UTC", description="Of dates and times that carry no offset, as in Europe/Paris.")

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("it is no time zone; use a name such as Europe/Paris") from None
        return name
