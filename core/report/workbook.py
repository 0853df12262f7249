"""An XLSX workbook of tables, ready to read and print. Every string stays plain text."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd
from openpyxl import Workbook as Book
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from ..errors import OutputError
from .text import xml_safe

NARROWEST, WIDEST = 11, 70  # characters
_BOLD, _SHADE = Font(bold=True), PatternFill("solid", fgColor="E3ECE8")
_LEFT = Alignment(wrap_text=True, vertical="top")
_RIGHT = Alignment(wrap_text=True, vertical="top", horizontal="right")


class Workbook:
    def __init__(self) -> None:
        self._book = Book()
        self._book.remove(self._book.active)

    def sheet(
        self,
        title: str,
        frame: pd.DataFrame,
        decimals: Mapping[str, int] | None = None,
        bold_rows: Any = (),
    ) -> None:
        """Numbers keep their precision: `decimals` only sets how a column is shown."""
        sheet, bold = self._book.create_sheet(title), set(bold_rows)
        for column, (heading, values) in enumerate(frame.items(), 1):
            cells = values.to_numpy(object, na_value=None).tolist()
            texts = [value for value in cells if isinstance(value, str)]
            places = (decimals or {}).get(str(heading))
            for row, value in enumerate([str(heading), *cells]):
                cell = sheet.cell(row + 1, column)
                if isinstance(value, str):
                    cell.value = xml_safe(value)
                    cell.data_type = "s"  # or "=1+1" would be a formula
                    cell.alignment = _LEFT if texts else _RIGHT
                else:
                    cell.value = value
                    if places is not None:
                        cell.number_format = ("#,##0." + "0" * places).rstrip(".")
                if row == 0 or row - 1 in bold:
                    cell.font, cell.fill = _BOLD, _SHADE
            width = max([NARROWEST, *(len(text) + 2 for text in texts)])
            sheet.column_dimensions[get_column_letter(column)].width = min(width, WIDEST)
        sheet.freeze_panes = "B2"
        sheet.print_title_rows, sheet.print_title_cols = "1:1", "A:A"
        sheet.page_setup.orientation = "landscape"

    def save(self, path: str | os.PathLike[str]) -> None:
        try:
            self._book.save(path)
        except OSError as error:
            raise OutputError(f"Cannot write the workbook: {error.strerror}.") from error
