import numpy as np
import pytest
import shapely

from slashpiles.core.detection.patches import label_parts
from slashpiles.core.detection.tracing import trace_bodies


@pytest.mark.parametrize("seed", range(5))
def test_a_traced_body_is_valid_and_equals_the_union_of_its_cells(seed):
    cells = np.random.default_rng(seed).random((30, 12, 15)) < 0.65
    parts = label_parts(np.pad(cells, ((0, 0), (1, 1), (1, 1))))
    bodies = (parts == parts[:, 6, 7, None, None]) & (parts > 0)
    corners = np.arange(60).reshape(30, 2) - 9
    traced, polygons = trace_bodies(bodies, corners)
    assert traced.tolist() == np.flatnonzero(cells[:, 5, 6]).tolist()
    assert shapely.is_valid(polygons).all()
    assert shapely.get_num_interior_rings(polygons).sum() > 10
    for patch, polygon in zip(traced, polygons, strict=True):
        x, y = (np.argwhere(bodies[patch])[:, ::-1] + corners[patch]).T
        assert polygon.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))
