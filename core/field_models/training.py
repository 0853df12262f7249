"""All that is learnt from one set of training rows: settings, scaling, model and correction."""

from dataclasses import dataclass

import numpy as np

from ..progress import Progress
from .correction import Correction
from .learner import Learner, Model, Options
from .metrics import rmse
from .schemes import pooled, random_folds
from .settings import BOOSTING, FOREST, LINEAR, RIDGE, ModelSettings

INNER_FOLDS = 3


def learner_for(name: str, x: np.ndarray, progress: Progress) -> Learner:
    """Imports only the packages of the learner that is asked for."""
    if name == FOREST:
        from .forest import ForestLearner

        return ForestLearner(x, progress)
    if name == BOOSTING:
        from .boosting import BoostingLearner

        return BoostingLearner(x, progress)
    if name in (LINEAR, RIDGE):
        from .linear import LinearLearner, RidgeLearner

        return (LinearLearner if name == LINEAR else RidgeLearner)(x, progress)
    from .support_vectors import SupportVectorLearner

    return SupportVectorLearner(x, progress)


@dataclass(frozen=True)
class Trained:
    model: Model
    options: Options
    correction: Correction | None

    def predict(self, x: np.ndarray) -> np.ndarray:
        predicted = self.model.predict(x)
        return self.correction(predicted) if self.correction else predicted


@dataclass(frozen=True)
class Training:
    learner: Learner
    y: np.ndarray
    rows: np.ndarray
    seed: int
    groups: np.ndarray | None = None  # the outer scheme's sites or clusters

    def run(self, settings: ModelSettings) -> Trained:
        options: Options = self.learner.defaults()
        if settings.trials and self.learner.space():
            options = self._tuned(settings.trials)
        correction = None
        if settings.correct_bias:
            correction = Correction.learn(self.y[self.rows], self._held_out(options))
        return Trained(self.learner.fit(self.y, self.rows, options, self.seed), options, correction)

    def _held_out(self, options: Options) -> np.ndarray:
        """Predictions of the training rows, each made without that row, and without its group."""
        learner, y, rows, seed = self.learner, self.y, self.rows, self.seed
        grouped = self.groups is not None and len(np.unique(self.groups[rows])) >= INNER_FOLDS
        if len(np.unique(rows)) < 2:  # a bootstrap of a handful of rows can draw just one
            return y[rows]
        if not grouped and (bagged := learner.out_of_bag(y, rows, options, seed)) is not None:
            return bagged
        folds = random_folds(rows, seed, INNER_FOLDS, self.groups if grouped else None)
        predicted = (
            learner.fit(y, f.train, options, seed).predict(learner.x[f.test]) for f in folds
        )
        return pooled(len(y), folds, predicted)[rows]

    def _tuned(self, trials: int) -> Options:
        """The best of the defaults and of those that a Parzen-estimator search proposes."""
        import optuna
        from optuna.distributions import FloatDistribution, IntDistribution

        optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it prints a line for each fold
        space: dict[str, optuna.distributions.BaseDistribution] = {
            name: IntDistribution(int(low), int(high), log=True)
            if isinstance(low, int)
            else FloatDistribution(low, high, log=True)
            for name, (low, high) in self.learner.space().items()
        }
        sampler = optuna.samplers.TPESampler(n_startup_trials=min(10, trials // 2), seed=self.seed)
        study = optuna.create_study(sampler=sampler)
        best: Options = self.learner.defaults()
        least = rmse(self.y[self.rows], self._held_out(best))
        for _ in range(trials):
            self.learner.progress.check()
            trial = study.ask(space)
            error = rmse(self.y[self.rows], self._held_out(trial.params))
            study.tell(trial, error)
            if error < least:
                best, least = trial.params, error
        return best
