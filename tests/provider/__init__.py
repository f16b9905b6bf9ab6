"""A stand-in for hosted models on 127.0.0.1, as strict about requests as the real services."""

from tests.provider.scripting import Fault, Reply, mixed_faults
from tests.provider.server import Provider

__all__ = ["Fault", "Provider", "Reply", "mixed_faults"]
