"""Gradient boosting, by xgboost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from .learner import Learner, Model, Options, Range

_COLUMNS_PER_TREE = 300
_MOST_EXACT_ROWS = 1000  # histograms pay for themselves above this


@dataclass(frozen=True)
class Boosted(Model):
    booster: xgboost.Booster
    mean: float
    spread: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = self.booster.inplace_predict(np.ascontiguousarray(x, np.float32))
        return self.mean + self.spread * np.asarray(scores, float)

    def importance(self) -> dict[str, np.ndarray]:
        """Each column's share of the gain, the rows covered and the splits."""
        shares = {}
        kinds = {"gain": "total_gain", "cover": "total_cover", "frequency": "weight"}
        for name, kind in kinds.items():
            scores = np.zeros(self.booster.num_features())
            for column, score in self.booster.get_score(importance_type=kind).items():
                scores[int(column.removeprefix("f"))] = score
            shares[name] = scores / (scores.sum() or 1)
        return shares


class BoostingLearner(Learner):
    def space(self) -> dict[str, Range]:
        return {
            "rounds": Range(20, 300),
            "eta": Range(0.01, 0.3),
            "max_depth": Range(1, 8),
            "min_child_weight": Range(1, 20),
            "subsample": Range(0.5, 1.0),
            "lambda": Range(0.1, 30.0),
        }

    def defaults(self) -> dict[str, float]:
        return {"rounds": 100, "eta": 0.05, "max_depth": 3, "subsample": 0.8}

    def fit(self, y: np.ndarray, rows: np.ndarray, options: Options, seed: int) -> Boosted:
        # xgboost skips gains below a fixed size, which a response in large units never reaches.
        mean, spread = y[rows].mean(), y[rows].std() or 1
        table = xgboost.DMatrix(self.x[rows], (y[rows] - mean) / spread, nthread=1)
        parameters: dict[str, Any] = {
            **options,
            "tree_method": "exact" if len(rows) <= _MOST_EXACT_ROWS else "hist",
            "colsample_bytree": min(1, _COLUMNS_PER_TREE / self.x.shape[1]),
            "base_score": 0,
            "nthread": 1,  # the folds share the cores
            "seed": seed,
        }
        rounds = int(parameters.pop("rounds"))
        booster = xgboost.Booster(parameters, [table])
        for number in range(rounds):
            self.progress.check()
            booster.update(table, number)
        return Boosted(booster, mean, spread)
