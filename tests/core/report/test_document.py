import base64
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from slashpiles.core.report.document import Report
from slashpiles.core.report.tables import UNKNOWN, shown


def test_text_is_escaped_in_every_block():
    text = "<script>alert(1)</script>"
    report = Report(text, text)
    report.headline({text: text})
    report.section(text)
    report.paragraph(text)
    report.note(text)
    report.table(pd.DataFrame({text: [text]}), text)
    with report.figure(text):
        pass
    assert "<script>" not in report.html()
    assert report.html().count("&lt;script&gt;") == 13


def test_a_broken_formula_is_drawn_as_text_anywhere_in_a_plot():
    text = r"$\nonsense{$"
    report = Report("Plots")
    with report.figure("Bars") as figure:
        axes = figure.subplots()
        axes.bar(["a", text], [1, 2], label=text)
        axes.set(title=text, ylabel=text)
        axes.legend()
    (image,) = re.findall(r'src="data:image/png;base64,([^"]+)"', report.html())
    assert base64.b64decode(image).startswith(b"\x89PNG")


def test_a_log_axis_keeps_its_powers_of_ten():
    with Report("Plots").figure("Log") as figure:
        axes = figure.subplots()
        axes.semilogy([1, 1000])
    assert all(label.get_parse_math() for label in axes.get_yticklabels())


def test_a_long_table_is_cut_and_says_so():
    report = Report("Long")
    report.table(pd.DataFrame({"n": range(1500)}), max_rows=3)
    assert report.html().count("<td") == 3
    assert "first 3 of 1,500 rows" in report.html()


def test_columns_take_their_format_and_numbers_align_right():
    report = Report("Table")
    frame = pd.DataFrame({"a": ["x"], "b": [0.125], "c": pd.array([None], dtype="Int64")})
    report.table(frame, formats={"b": ".1%"})
    cells = f'<td>x</td><td class="number">12.5%</td><td class="number">{UNKNOWN}</td>'
    assert cells in report.html()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.int64(1200), "1,200"),
        (np.float32(1.5), "1.50"),
        (0.00042, "0.00042"),
        (np.True_, "yes"),
        (np.nan, UNKNOWN),
        (None, UNKNOWN),
    ],
)
def test_values_read_well_without_a_format(value, text):
    assert shown(value) == text


def test_matplotlib_is_loaded_late_and_its_global_state_is_left_alone():
    script = """
import sys
from slashpiles.core.report.document import Report
assert "matplotlib" not in sys.modules
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
with Report("x").figure("y") as figure:
    figure.subplots().plot([1, 2])
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
