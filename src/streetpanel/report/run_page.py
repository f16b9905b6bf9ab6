"""A run's report.html."""

from html import escape

from streetpanel.report.contents import RunReport


def render_run_report(report: RunReport) -> str:
    """The whole page, which needs no other file, no script and no network."""
    return f"<!doctype html><title>{escape(report.title)}</title><p>Synthetic votes</p>"
