"""multiscale, hiddentotals and stemdiameters, and the models that use them."""

import geopandas as gpd
import pytest
from qgis import processing
from qgis.core import (
    QgsExpression,
    QgsExpressionContext,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from slashpiles.processing_provider.styles import cell_errors

MEMORY = "TEMPORARY_OUTPUT"


def evaluated(expression, layer):
    context = QgsExpressionContext()
    context.setFeature(next(layer.getFeatures()))
    return QgsExpression(expression).evaluate(context)


def test_a_csv_in_degrees_gives_the_published_hexagons(run, shared, column):
    address = shared("data/tables/ny_plots_lonlat.csv").as_uri()
    plots = QgsVectorLayer(f"{address}?xField=long&yField=lat&crs=EPSG:4326", "", "delimitedtext")
    fields = {"OBSERVED": "agb", "PREDICTORS": ["n_trees"], "CELL_SIZES": "10000,50000,100000"}
    found = run("multiscale", INPUT=plots, CELLS=MEMORY, **fields)
    assert column(found["OUTPUT"], "rmse") == pytest.approx([5155, 3488, 2148], rel=0.02)
    cells = found["CELLS"]
    assert cells.featureCount() == sum(column(found["OUTPUT"], "cells"))
    cell_errors(cells)
    drawn = [entry.value() for entry in cells.renderer().categories() if entry.renderState()]
    assert evaluated(cells.renderer().classAttribute(), cells) in drawn


def test_an_observed_field_beside_reference_piles_is_refused(run, jobs):
    with pytest.raises(QgsProcessingException, match="REFERENCE_FIELD"):
        run("multiscale", OBSERVED="area_m2", **jobs["multiscale"])


@pytest.mark.parametrize("field", [None, "volume_m3"])
def test_the_totals_model_compares_counts_or_volumes(run, site, column, tmp_path, field):
    outputs = dict.fromkeys(("piles", "errors", "cells"), MEMORY)
    given = {"REFERENCE_FIELD": field, "CELL_SIZES": "20, 500", "report": tmp_path / "r.html"}
    found = run("checktotals", **site, **outputs, **given, MIN_AREA=5)
    detected, true = (
        sum(column(layer, field)) if field else len(column(layer, "pile_id"))
        for layer in (found["piles"], site["REFERENCE"])
    )
    assert min(column(found["piles"], "area_m2")) >= 5
    assert column(found["errors"], "bias")[1] == pytest.approx(detected - true)
    assert "Errors across scales" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_canopy_model_gives_each_unit_an_upper_figure(run, site, column, tmp_path):
    found = run("pilesundercanopy", **site, piles=MEMORY, totals=MEMORY, report=tmp_path / "r.html")
    detected, estimated, canopy = (
        column(found["totals"], name) for name in ("detected", "estimated", "canopy")
    )
    assert sum(estimated) > sum(detected) == found["piles"].featureCount()
    assert estimated == pytest.approx([n / (1 - c) for n, c in zip(detected, canopy, strict=True)])
    volume = sum(column(found["piles"], "volume_m3"))
    assert sum(column(found["totals"], "det_volume_m3")) == pytest.approx(volume)
    assert "upper figure" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "label"), [("hiddentotals", "estimated"), ("stemdiameters", "stems/ha")]
)
def test_plots_load_with_their_estimate_as_a_label(jobs, loaded, project, name, label):
    context = QgsProcessingContext()
    context.setProject(project)
    parameters = jobs[name] | {"OUTPUT": loaded()}
    found = processing.run(
        f"slashpiles:{name}", parameters, context=context, is_child_algorithm=True
    )
    layer = QgsProcessingUtils.mapLayerFromString(found["OUTPUT"], context)
    details = context.layerToLoadOnCompletionDetails(found["OUTPUT"])
    details.postProcessor().postProcessLayer(layer, context, None)
    assert label in evaluated(layer.labeling().settings().fieldName, layer)


def test_every_crown_comes_back_with_its_weight_and_diameter(run, jobs, column, tmp_path):
    job = jobs["stemdiameters"]
    stems = run("stemdiameters", **job, TREES=tmp_path / "trees.shp", DISTRIBUTION=MEMORY)
    hidden = run("hiddentotals", **job, WEIGHTED=MEMORY)
    trees = gpd.read_file(stems["TREES"])
    assert len(trees) == hidden["WEIGHTED"].featureCount() == len(gpd.read_file(job["INPUT"]))
    assert trees["est_dbh_cm"].count() == hidden["DETECTED"]
    assert trees["stands_for"].sum() == pytest.approx(hidden["ESTIMATED"])
    assert sum(column(stems["DISTRIBUTION"], "stems_ha")) == pytest.approx(4 * hidden["ESTIMATED"])
