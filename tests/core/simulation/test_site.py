import tracemalloc

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import geometry_mask

from slashpiles.core.errors import CancelledError, OutputError, SettingsError
from slashpiles.core.progress import Progress
from slashpiles.core.simulation import SiteSettings, simulate_site
from slashpiles.core.simulation import site as site_module


def simulate(folder, **settings):
    folder.mkdir(exist_ok=True)
    paths = folder / "chm é.tif", folder / "ortho.tif"
    return simulate_site(*paths, SiteSettings(**settings)), *paths


def read(path):
    with rasterio.open(path) as raster:
        return raster.read()


def cells_in(path, outlines):
    with rasterio.open(path) as raster:
        for outline in outlines:
            window = rasterio.features.geometry_window(raster, [outline])
            values = raster.read(window=window)
            outside = geometry_mask([outline], values.shape[1:], raster.window_transform(window))
            yield values[:, ~outside]


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("site"))


def test_piles_have_the_numbers_and_sizes_of_real_ones(default):
    piles = default[0].reference
    hand, machine = (piles[piles.pile_type == kind] for kind in ("hand", "machine"))
    assert 30 <= len(hand) <= 40
    assert 3 <= len(machine) <= 10
    assert hand.diameter_m.between(2.3, 3.4).all()
    assert hand.height_m.between(1.0, 2.7).all()
    assert machine.diameter_m.between(4.9, 7.7).all()
    assert machine.height_m.between(1.9, 4.0).all()
    assert (piles.volume_m3 / piles.area / piles.height_m).between(0.33, 0.6).all()
    assert list(piles.pile_id) == list(range(1, len(piles) + 1))


def test_some_piles_touch_but_none_overlap(default):
    outlines = default[0].reference.geometry.to_numpy()
    gaps = shapely.distance(outlines[:, None], outlines)[np.triu_indices(len(outlines), 1)]
    assert 0 < gaps.min() < 0.01
    assert shapely.is_valid(outlines).all()


def test_the_chm_agrees_with_the_reference_except_under_crowns(default):
    site, chm, _ = default
    cells = list(cells_in(chm, site.reference.geometry))
    over = np.array([values.max() for values in cells]) - site.reference.height_m
    volumes = np.array([values.sum() * 0.01 for values in cells])
    clear = over < 0.5
    assert 0.7 < clear.mean() < 1
    assert over[clear].abs().max() < 0.25
    assert volumes[clear] == pytest.approx(site.reference.volume_m3[clear], rel=0.04)


def test_slash_is_grey_brown_and_crowns_are_green(default):
    site, chm, ortho = default
    colours = np.array([np.median(v, axis=1) for v in cells_in(ortho, site.reference.geometry)])
    assert (colours[:, 0] > colours[:, 1]).mean() > 0.9
    red, green, _ = read(ortho)[:, read(chm)[0] > 5]
    assert (green > red).mean() > 0.99


def test_units_tile_the_site_and_hold_every_pile(default):
    units, whole = default[0].units, default[0].units.union_all()
    assert units.area.sum() == pytest.approx(20_000)
    assert whole.area == pytest.approx(whole.envelope.area) == pytest.approx(20_000)
    assert units.unit.is_unique
    assert default[0].reference.within(whole).all()


def test_everything_says_that_it_is_simulated(default):
    site, *paths = default
    assert {*site.reference.source, *site.units.source} == {"simulated"}
    for path in paths:
        with rasterio.open(path) as raster:
            assert raster.tags()["SOURCE"] == "simulated"
            assert raster.profile["tiled"] and raster.compression
            assert raster.crs.to_epsg() == site.reference.crs.to_epsg() == 32613


def test_a_seed_gives_one_stand_at_any_cell_size(tmp_path):
    fine, fine_chm, fine_ortho = simulate(tmp_path / "a", area_ha=0.36, resolution=0.1)
    coarse, coarse_chm, coarse_ortho = simulate(tmp_path / "b", area_ha=0.36, resolution=0.3)
    other, *_ = simulate(tmp_path / "c", area_ha=0.36, resolution=0.3, seed=2)
    assert fine.reference.equals(coarse.reference)
    assert not fine.reference.equals(other.reference)
    assert np.array_equal(read(fine_ortho), read(coarse_ortho))
    assert np.allclose(read(fine_chm)[:, 1::3, 1::3], read(coarse_chm), atol=1e-3)


def test_windows_leave_no_seams(default, tmp_path, monkeypatch):
    monkeypatch.setattr(site_module, "WINDOW", 512)
    _, chm, ortho = simulate(tmp_path)
    assert np.allclose(read(chm), read(default[1]), atol=1e-3)
    assert np.abs(read(ortho).astype(int) - read(default[2])).max() <= 1


@pytest.mark.parametrize(("resolution", "ortho_cell"), [(0.03, 0.03), (1, 0.1)])
def test_the_smallest_site_has_both_kinds_of_pile(tmp_path, resolution, ortho_cell):
    site, chm, ortho = simulate(tmp_path, area_ha=0.1, resolution=resolution, seed=0)
    assert set(site.reference.pile_type) == {"hand", "machine"}
    with rasterio.open(chm) as heights, rasterio.open(ortho) as colours:
        assert (heights.res[0], colours.res[0]) == (resolution, ortho_cell)


def test_memory_does_not_grow_with_the_area(tmp_path, monkeypatch):
    monkeypatch.setattr(site_module, "WINDOW", 256)
    peaks = []
    for area in (0.1, 0.8):
        tracemalloc.start()
        simulate(tmp_path, area_ha=area)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_site_too_large_is_refused_with_the_limit():
    SiteSettings(area_ha=90, resolution=0.03)
    with pytest.raises(SettingsError, match="at most 90 ha"):
        SiteSettings(area_ha=91, resolution=0.03)
    with pytest.raises(SettingsError, match="500"):
        SiteSettings(area_ha=501)


def test_cancelling_leaves_earlier_files_as_they_were(tmp_path):
    chm = tmp_path / "chm.tif"
    chm.write_text("earlier")
    shares = [0]
    progress = Progress(report=shares.append, is_cancelled=lambda: shares[-1] > 0.2)
    with pytest.raises(CancelledError):
        simulate_site(chm, tmp_path / "ortho.tif", progress=progress)
    assert list(tmp_path.iterdir()) == [chm]
    assert chm.read_text() == "earlier"


@pytest.mark.parametrize("ortho", ["chm.tif", "no folder/ortho.tif", "."])
def test_outputs_that_cannot_be_written_are_refused(tmp_path, ortho):
    with pytest.raises(OutputError):
        simulate_site(tmp_path / "chm.tif", tmp_path / ortho)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("share", "scale", "kind", "across"),
    [(0, 0.5, "hand", (1.1, 1.7)), (1, 2, "machine", (9.9, 15.3))],
)
def test_the_kind_and_size_of_the_piles_can_be_chosen(tmp_path, share, scale, kind, across):
    site, chm, _ = simulate(tmp_path, area_ha=0.5, machine_share=share, pile_scale=scale)
    piles = site.reference
    assert set(piles.pile_type) == {kind}
    assert piles.diameter_m.between(*across).all()
    tops = [cells.max() for cells in cells_in(chm, piles.geometry)]
    assert np.median(tops / piles.height_m) == pytest.approx(1, abs=0.1)
