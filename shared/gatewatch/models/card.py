"""A bundle's card: all that there is to know about a model besides its weights."""

from typing import Annotated, Any

from pydantic import Field

from gatewatch.encoders import Encoding
from gatewatch.settings.section import Name, Section

FORMAT_VERSION = 1


class Card(Section):
    format_version: int = FORMAT_VERSION
    name: Name
    classes: Annotated[tuple[Name, ...], Field(min_length=2)]
    encoding: Encoding
    """The joints and preprocessing constants."""
    network: dict[str, Any]
    """The settings that rebuild the network for fine-tuning."""
    temperature: Annotated[float, Field(gt=0)] = 1.0
    """Divides the network's outputs so that its confidence matches its accuracy on the validation split."""
    close_call: Annotated[float, Field(ge=0)] | None = None
    """For a bundle with an int8 graph: a clip whose two best logits are this close is run again in fp32."""
    training_data: str
    rendered_infrared: bool = False
    """Trained on infrared that the simulator drew, so never to judge a real camera's."""
    reads_passages: bool = True
    """Trained on clips cut round a crossing, in the gate's frame. Only such a model can judge at a gate."""
    recipe: dict[str, Any] = Field(default_factory=dict)
    scores: dict[str, float] = Field(default_factory=dict)
    checksums: dict[str, str] = Field(default_factory=dict)
    """SHA-256 of each other file."""
