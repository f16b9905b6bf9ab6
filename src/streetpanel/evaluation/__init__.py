"""Statistics of votes and scores: tables in, tables out, no I/O."""

from streetpanel.evaluation.information import Finding, Verdict, assess_information

__all__ = ["Finding", "Verdict", "assess_information"]
