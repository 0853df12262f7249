from types import SimpleNamespace

import pytest

from slashpiles.core.simulation import SiteSettings, simulate_site


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    def make(**settings):
        folder = tmp_path_factory.mktemp("simulated")
        chm, ortho = folder / "chm é.tif", folder / "ortho.tif"
        reference, units = simulate_site(chm, ortho, SiteSettings(**settings))
        return SimpleNamespace(chm=chm, ortho=ortho, reference=reference, units=units)

    return make


@pytest.fixture(scope="session")
def stand(simulated):
    return simulated(area_ha=0.7, seed=5)
