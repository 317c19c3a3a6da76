"""What a client and a server agree on."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from amaranth_ecc.bench.record import Kind, Record

MOST_UPLOAD_BYTES = 8 << 20
MOST_WAITING = 32
NAME = r"^[A-Za-z][A-Za-z0-9_-]{0,39}$"

State = Literal["queued", "running", "done", "failed"]


class Standing(BaseModel):
    """A result, and where it is now on its leaderboard by area × time."""

    record: Record
    rank: int | None = None
    of: int | None = None


class Submission(BaseModel):
    id: str
    submitted_at: datetime
    design: str = Field(description="The name given, and a hash of the file")
    kind: Kind
    curve: str
    device: str
    state: State = Field(description="`done` has results, right or wrong; `failed` has a `reason`")
    ahead: int = Field(default=0, description="Submissions that are queued or running before this one")
    progress: list[str]
    reason: str | None
    results: list[Standing] = Field(description="The design alone, and then a multiplier inside a processor")

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed")
