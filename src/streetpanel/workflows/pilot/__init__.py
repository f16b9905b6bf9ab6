"""`pilot`: from a study or its first answers to a forecast, and a plan that can be fielded."""

from streetpanel.workflows.pilot.command import Pilot, pilot

__all__ = ["Pilot", "pilot"]
