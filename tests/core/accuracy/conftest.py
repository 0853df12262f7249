import pytest
from geopandas import GeoDataFrame
from shapely.affinity import translate


@pytest.fixture
def layer():
    """Makes a layer in Colorado from shapes in metres."""

    def make(shapes, **fields):
        moved = [shape and translate(shape, 499_000, 4_317_000) for shape in shapes]
        return GeoDataFrame(fields, geometry=moved, crs=32613)

    return make
