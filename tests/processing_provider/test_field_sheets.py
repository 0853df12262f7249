import csv

import openpyxl
import pytest
from qgis import processing
from qgis.core import QgsField, QgsProcessingException, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType, QUrl

HEIGHTS = [1.25, None, 2.5]


@pytest.fixture
def rows(outlines):
    centres = [outline.centroid().asPoint() for outline in outlines[:3]]
    return [[c.x(), c.y(), height] for c, height in zip(centres, HEIGHTS, strict=True)]


@pytest.fixture
def heights_read(run, site, column):
    def assess(sheet):
        piles = run("measure", INPUT=site["REFERENCE"], CHM=site["CHM"])["OUTPUT"]
        result = run("assess", INPUT=piles, REFERENCE=sheet, HEIGHT_FIELD="height")
        assert result["TP"] == 3
        return column(result["OUTPUT"], "ref_height")[:3]

    return assess


def delimited(path, rows, header=("x", "y", "height"), separator=",", decimal="."):
    lines = [["" if v is None else str(v).replace(".", decimal) for v in row] for row in rows]
    path.write_text("\n".join(separator.join(line) for line in [header, *lines]), encoding="utf-8")
    query = f"delimiter={separator}&decimalPoint={decimal}&xField={header[0]}&yField={header[1]}"
    url = f"{QUrl.fromLocalFile(str(path)).toString()}?{query}&crs=EPSG:32613"
    return QgsVectorLayer(url, "sheet", "delimitedtext")


@pytest.mark.parametrize(
    "form",
    [{}, {"separator": ";", "decimal": ","}, {"separator": "|"}, {"header": ("X", "Y", "HEIGHT")}],
)
def test_a_csv_sheet_reads_alike_in_any_form(heights_read, rows, tmp_path, form):
    assert heights_read(delimited(tmp_path / "sheet.csv", rows, **form)) == HEIGHTS


@pytest.mark.parametrize("typed", [HEIGHTS, ["1.25", "", "2.5"], ["1,25", None, 2.5]])
def test_an_xlsx_sheet_reads_alike_with_numbers_as_text(heights_read, rows, tmp_path, typed):
    book = openpyxl.Workbook()
    book.active.append(["x", "y", "Height"])
    for (x, y, _), height in zip(rows, typed, strict=True):
        book.active.append([x, y, height])
    book.save(tmp_path / "sheet.xlsx")
    table = {"INPUT": str(tmp_path / "sheet.xlsx"), "XFIELD": "x", "YFIELD": "y"}
    points = processing.run(
        "native:createpointslayerfromtable",
        table | {"TARGET_CRS": "EPSG:32613", "OUTPUT": "memory:"},
    )
    assert heights_read(points["OUTPUT"]) == HEIGHTS


def test_an_unreadable_value_names_its_row_and_field(heights_read, rows, tmp_path):
    rows[2][2] = "tall"
    with pytest.raises(QgsProcessingException, match=r'Row 3 .*"tall" in the field "height"'):
        heights_read(delimited(tmp_path / "sheet.csv", rows))


@pytest.mark.parametrize("easting", ["n/a", "#REF!", None])
def test_a_row_that_qgis_would_drop_names_its_line(heights_read, rows, tmp_path, easting):
    rows[1][0] = easting
    with pytest.raises(QgsProcessingException, match=r"coordinates \(x, y\) in line 3"):
        heights_read(delimited(tmp_path / "relevé 1.csv", rows))


def test_a_filtered_sheet_is_not_taken_for_a_damaged_one(heights_read, rows, tmp_path):
    sheet = delimited(tmp_path / "sheet.csv", [*rows, [0, 0, 9]], separator=";")
    sheet.setSubsetString("x > 0")
    assert heights_read(sheet) == HEIGHTS


def test_a_sheet_that_qgis_cannot_read_is_refused_by_name(heights_read, tmp_path):
    sheet = delimited(tmp_path / "sheet.csv", [])
    sheet.setDataSource(sheet.source().replace("xField=x", "xField=east"), "crew", "delimitedtext")
    with pytest.raises(QgsProcessingException, match='Cannot open the layer "crew"'):
        heights_read(sheet)


def test_a_missing_field_lists_those_there_are(heights_read, rows, tmp_path):
    with pytest.raises(QgsProcessingException, match=r'no field "height".*x, y, ht'):
        heights_read(delimited(tmp_path / "sheet.csv", rows, ("x", "y", "ht")))


def test_a_sheet_without_points_says_how_to_make_them(heights_read, rows, tmp_path):
    delimited(tmp_path / "sheet.csv", rows)
    with pytest.raises(QgsProcessingException, match="Create points layer from table"):
        heights_read(tmp_path / "sheet.csv")


@pytest.fixture
def exported(run, site, layer_of, outlines):
    def export(path, names):
        fields = [QgsField("name", QMetaType.Type.QString)]
        layer = layer_of(outlines[: len(names)], fields, [[name] for name in names])
        run("measure", INPUT=layer, CHM=site["CHM"], OUTPUT=path)
        return path

    return export


def test_formulas_stay_text_in_a_csv_output(exported, tmp_path):
    path = exported(tmp_path / "out.csv", ["=1+1", "@SUM(A1)", "-1+1", "-1.5", "a=b"])
    with path.open(encoding="utf-8-sig") as file:
        names = [row["name"] for row in csv.DictReader(file)]
    assert names == ["'=1+1", "'@SUM(A1)", "'-1+1", "-1.5", "a=b"]


def test_formulas_stay_text_in_an_xlsx_output(exported, tmp_path):
    cell = openpyxl.load_workbook(exported(tmp_path / "out.xlsx", ["=1+1"])).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
