"""Showing a table: CSV for a pipe, and something readable for a person."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from streetpanel.progress import say

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 40


def show(table: "pd.DataFrame", written_to: Path | None = None) -> None:
    from streetpanel.datasets.tables import csv_text

    if written_to is not None:
        say(f"Wrote {len(table):,} rows to {written_to}")
    elif not sys.stdout.isatty():
        sys.stdout.write(csv_text(table))
    elif len(table) == 1:
        print(table.iloc[0].dropna().to_string())
    else:
        import pandas as pd

        with pd.option_context("display.max_rows", _ROWS_SHOWN, "display.min_rows", _ROWS_SHOWN):
            print(table.round(2))
        if len(table) > _ROWS_SHOWN:
            say("For all rows and columns, use --out or a pipe.")
