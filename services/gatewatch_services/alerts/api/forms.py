"""What requests have in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_PAGE = 500

Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Seq = Annotated[int, Field(ge=0, lt=2**53)]


class Form(BaseModel):
    """A request's body or query. A misspelt key is an error, not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
