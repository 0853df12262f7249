"""Checks what a model is to be applied to, before time is spent on validating it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InputError, SettingsError
from ..progress import SILENT, Progress
from ..raster.file import RasterFile
from .columns import own_names
from .plan import minutes_for
from .sample import PredictorSet, Sample
from .settings import BOOSTING, FOREST, SVR, BandSettings, ModelSettings
from .spectra.cube import Cube
from .spectra.names import is_band
from .spectra.predictors import RasterPredictors

ROLE = "target"
_BRIGHTEST = 1.5  # a typical band above this is not reflectance from 0 to 1


@dataclass(frozen=True)
class Targets:
    layer: pd.DataFrame | None = None
    raster: RasterFile | None = None
    bands: BandSettings = field(default_factory=BandSettings)

    def usable_sets(self, sample: Sample, progress: Progress) -> list[str]:
        """The names of the predictor sets that the targets can supply. There must be one."""
        problems, quiet = {}, replace(SILENT, is_cancelled=progress.is_cancelled)
        for chosen in sample.sets:
            try:
                self._check(chosen, sample, quiet)
            except InputError as problem:
                problems[chosen.name] = problem
        if len(problems) == len(sample.sets):
            raise problems[sample.sets[0].name]
        for name, reason in problems.items():
            progress.warn(f"Predictors {name} are scored, but cannot be applied. {reason}")
        return [chosen.name for chosen in sample.sets if chosen.name not in problems]

    def require_feasible(
        self, sample: Sample, learners: Sequence[str], settings: ModelSettings
    ) -> None:
        if self.raster is None:
            return
        with self.raster.open() as dataset:
            cells, depth = dataset.width * dataset.height, dataset.count
        width = max(chosen.width for chosen in sample.sets)
        costs = {FOREST: 1e-5, BOOSTING: 2e-6, SVR: len(sample) * (1e-8 + 1e-10 * width)}
        model = max(costs.get(learner, 0) for learner in learners) + 1e-8 * width
        seconds = cells * (len(sample.responses) * model + 2e-8 * depth)
        if (minutes := minutes_for(seconds)) > settings.max_minutes:
            raise SettingsError(
                f"Predicting the {cells:,} cells of {self.raster.name} would take about "
                f"{minutes:,.0f} minutes, and the limit is {settings.max_minutes:g}. Clip the "
                'raster or coarsen it to the size of the plots, or raise "Longest run".'
            )

    def _check(self, chosen: PredictorSet, sample: Sample, progress: Progress) -> None:
        if self.layer is not None:
            own_names(self.layer, chosen.fields, ROLE)
        if self.raster is not None:
            with self.raster.open() as dataset:
                self.raster.crs_of(dataset)
                cube = Cube(self.raster, dataset)
                source = RasterPredictors.of(cube, chosen.fields, self.bands, progress)
            require_reflectance(chosen, sample.values[chosen.name].max(axis=0), source)


def require_reflectance(
    chosen: PredictorSet, highest: np.ndarray, source: RasterPredictors
) -> None:
    """A raster's bands are read from 0 to 1. Their ratios alone would not mind another scale."""
    named = zip(chosen.plain, highest, strict=False)
    tops = [top for name, top in named if name in source.computed and is_band(name)]
    if tops and np.median(tops) > _BRIGHTEST:
        raise InputError(
            f"The model's bands reach {max(tops):.4g}, but a raster is read as reflectance from 0 "
            'to 1. Pass the table through "Spectral features" first.'
        )
