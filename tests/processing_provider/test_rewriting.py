"""A layer whose file is written again is read anew, by the map and by a model's next step."""

import geopandas as gpd
import pytest
from qgis.core import (
    QgsProcessingContext,
    QgsRasterLayer,
    QgsVectorLayer,
)

from slashpiles.tests.processing_provider.tasks import in_background


@pytest.fixture
def in_task(provider, project):
    def run(name, **parameters):
        context = QgsProcessingContext()
        context.setProject(project)
        in_background(provider.algorithm(name), parameters, context)

    return run


@pytest.mark.parametrize("name", ["piles.gpkg", "piles.shp"])
def test_a_model_s_next_step_does_not_read_with_the_earlier_fields_and_crs(
    run, in_task, site, project, tmp_path, column, name
):
    def plan(piles):
        files = {"piles": piles, "unit_totals": "totals.csv", "waypoints": "piles.gpx"}
        paths = {key: str(tmp_path / file) for key, file in files.items()}
        in_task("burnplan", INPUT=site["REFERENCE"], **paths)
        return [(tmp_path / file).read_text() for file in ("totals.csv", "piles.gpx")]

    earlier = run("detect", CHM=site["CHM"], OUTPUT=tmp_path / "found.gpkg")["OUTPUT"]
    earlier = run("fuels", INPUT=earlier, OUTPUT=tmp_path / "fuels.gpkg")["OUTPUT"]
    gpd.read_file(earlier)[:2].to_crs(32612).to_file(tmp_path / name)
    layer = project.addMapLayer(QgsVectorLayer(str(tmp_path / name)))
    assert plan(name) == plan(f"new {name}")
    assert layer.crs().authid() == "EPSG:32613"
    assert layer.featureCount() == len(column(site["REFERENCE"], "pile_id"))
    assert all(column(layer, "biomass_kg"))


def test_a_script_s_context_forgets_the_earlier_file(run, site, tmp_path):
    context, path = QgsProcessingContext(), tmp_path / "piles.gpkg"
    run("detect", CHM=site["CHM"], OUTPUT=path)
    run("export", context=context, INPUT=path)  # the context keeps the layer open
    fuels = run("fuels", context=context, INPUT=site["REFERENCE"], OUTPUT=path)
    totals = run("summarize", context=context, INPUT=path, UNIT_SYSTEM=1)
    assert totals["BIOMASS"] == pytest.approx(fuels["BIOMASS_KG"] / 1000)


def test_a_raster_has_its_new_extent_and_statistics(run, project, tmp_path):
    def simulate(hectares, name):
        others = dict.fromkeys(("ORTHO", "REFERENCE", "UNITS"), "TEMPORARY_OUTPUT")
        return run("samplesite", AREA_HA=hectares, CHM=tmp_path / name, **others)["CHM"]

    def shown(layer):
        return layer.extent(), round(layer.dataProvider().bandStatistics(1).mean, 6)

    layer = project.addMapLayer(QgsRasterLayer(simulate(0.1, "chm.tif")))
    earlier = shown(layer)
    simulate(0.2, "chm.tif")
    assert earlier != shown(layer) == shown(QgsRasterLayer(simulate(0.2, "new.tif")))


def test_the_layer_keeps_its_style_and_filter_and_its_neighbour_its_edits(
    run, site, copy, project, column
):
    survey = copy(site["UNITS"], "survey.gpkg")
    to = f"ogr:dbname='{survey}' table=\"piles\" (geom)"
    piles = QgsVectorLayer(run("detect", CHM=site["CHM"], OUTPUT=to)["OUTPUT"])
    units = QgsVectorLayer(f"{survey}|layername=u")
    project.addMapLayers([piles, units])
    piles.setSubsetString("pile_id < 3")
    piles.renderer().symbol().setOpacity(0.5)
    units.startEditing()
    units.deleteFeature(1)
    run("fuels", INPUT=site["REFERENCE"], OUTPUT=to)
    assert len(column(piles, "biomass_kg")) == 2 and piles.renderer().symbol().opacity() == 0.5
    assert len(column(units, "unit")) == 2
    units.rollBack()
