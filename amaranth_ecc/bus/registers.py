"""The peripheral's registers: the one map behind its gateware, C header, testbench and manual."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ADDRESS_BITS = 3  # Of a word address.


@dataclass(frozen=True)
class Register:
    """A 32-bit register at word ``address``. ``flags`` has the meaning of each bit, from bit 0 up."""

    name: str
    address: int
    access: Literal["read", "write", "read, write"]
    meaning: str
    flags: Mapping[str, str] = field(default_factory=dict)

    @property
    def offset(self) -> int:
        return 4 * self.address

    def bit(self, flag: str) -> int:
        return list(self.flags).index(flag)


IDENTITY = Register("IDENTITY", 0, "read", "The core's operations, width and curve, as `IDENTIFY` gives them")
CONTROL = Register(
    "CONTROL",
    1,
    "read, write",
    "Control bits",
    {
        "IRQ_ENABLE": "`irq` follows `DONE`",
        "RESET": "Writing 1 abandons the job, clears `FAULT` and forgets a loaded curve. Reads as 0",
    },
)
STATUS = Register(
    "STATUS",
    2,
    "read",
    "State bits",
    {
        "WRITABLE": "`REQUEST` can take a word",
        "READABLE": "`REPLY` holds a word",
        "BUSY": "A request has begun, and none of its reply has been read",
        "DONE": "A reply has come, and none of it has been read",
        "FAULT": "A word was lost: `REQUEST` or `REPLY` was used too early, or a write was not 32 bits wide",
    },
)
REQUEST = Register("REQUEST", 3, "write", "The next word of the request. Reads as 0")
REPLY = Register("REPLY", 4, "read", "The next word of the reply, which reading removes; 0 if there is none")
REGISTERS = (IDENTITY, CONTROL, STATUS, REQUEST, REPLY)


def markdown_table() -> str:
    rows = ["| Offset | Register | Access | Bit | Meaning |", "|---|---|---|---|---|"]
    for register in REGISTERS:
        rows.append(
            f"| 0x{register.offset:02x} | `{register.name}` | {register.access} | | {register.meaning} |"
        )
        rows += [f"| | | | {register.bit(flag)} `{flag}` | {text} |" for flag, text in register.flags.items()]
    return "\n".join(rows)
