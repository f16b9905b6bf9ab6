"""What a test sees of each call, and what it can make the provider do in return."""

import base64
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple


class Usage(NamedTuple):
    input: int
    output: int


@dataclass(slots=True)
class Call:
    number: int
    route: str
    time: float  # time.monotonic() on arrival
    body: dict | None = field(repr=False)
    text: str
    encoded_images: list[str] = field(repr=False)
    billed: bool = False
    usage: Usage | None = None
    fault: "Fault | None" = None

    @property
    def images(self):
        return [base64.b64decode(encoded) for encoded in self.encoded_images]


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    logprobs: dict[str, float] | None = None  # the first token's candidates, as probabilities
    refusal: str | None = None
    finish_reason: str = "stop"


@dataclass(frozen=True)
class Fault:
    """An error reply. A type or message left out is the one usual for the status."""

    status: int
    type: str | None = None
    code: str | None = None
    message: str | None = None
    headers: dict[str, str] | None = None
    param: str | None = None
    kind: str = "error"

    @classmethod
    def hang(cls):
        return cls(0, kind="hang")

    @classmethod
    def drop(cls):
        return cls(0, kind="drop")

    @classmethod
    def garbage(cls):
        return cls(200, kind="garbage")


class Rejection(Exception):
    """A request that the real service would not take."""

    def __init__(self, message, param=None, code=None, status=400):
        super().__init__(message)
        self.message, self.param, self.code, self.status = message, param, code, status

    def fault(self):
        return Fault(self.status, code=self.code, message=self.message, param=self.param)


def mixed_faults(share, seed=0):
    """A script that fails `share` of calls in ways worth retrying; 1 fault in 200 is a hang."""
    faults, weights = zip(
        (Fault(429, headers={"retry-after-ms": "20"}), 60),
        (Fault(429), 30),
        (Fault(500), 30),
        (Fault(503), 30),
        (Fault.drop(), 30),
        (Fault.garbage(), 19),
        (Fault.hang(), 1),
        strict=True,
    )

    def script(call):
        rng = Random(f"{seed}:{call.number}")
        return rng.choices(faults, weights)[0] if rng.random() < share else None

    return script
