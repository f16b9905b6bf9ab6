"""Self-contained HTML pages."""

from streetpanel.report.contents import RolePlay, RunReport
from streetpanel.report.run_page import render_run_report

__all__ = ["RolePlay", "RunReport", "render_run_report"]
