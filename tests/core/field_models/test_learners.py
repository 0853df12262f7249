import subprocess
import sys

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from slashpiles.core.field_models.settings import LEARNERS, ModelSettings
from slashpiles.core.field_models.training import Training, learner_for
from slashpiles.core.progress import SILENT


def table(rows=40, columns=4):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    return x, 3 * x[:, 0] + x[:, 1] ** 2 + random.normal(size=rows)


@pytest.mark.parametrize("rows", [60, 5000])  # the long table takes the second level of bits
def test_a_tree_is_the_one_that_scikit_learn_grows_from_the_same_draws(rows):
    from slashpiles.core.field_models.forest import Forest

    x, y = table(rows)
    x[:, 1] = x[:, 1].round()  # ties
    forest, options = learner_for("forest", x, SILENT), {"candidates": 4, "node_size": 5}
    grown = forest._grow(y, np.arange(rows), rows, options, np.random.default_rng(1))
    (roots, *nodes), counts = next(grown)
    drawn = np.repeat(np.arange(rows), counts[0])
    # ranger splits a node of more than five draws, however small its leaves.
    theirs = DecisionTreeRegressor(min_samples_split=6).fit(x[drawn], y[drawn])
    ours = 500 * Forest([(roots[:1], *nodes)], SILENT).predict(x[drawn])
    assert ours == pytest.approx(theirs.predict(x[drawn]))


def test_support_vectors_predict_as_scikit_learn_s_radial_kernel_does():
    x, y = table()
    learner = learner_for("svr", x, SILENT)
    ours = learner.fit(y, np.arange(40), learner.defaults(), 0).predict(x + 0.3)
    theirs = make_pipeline(StandardScaler(), SVR(gamma="auto")).fit(x, (y - y.mean()) / y.std())
    assert ours == pytest.approx(y.mean() + y.std() * theirs.predict(x + 0.3), abs=0.02)


@pytest.mark.parametrize("name", LEARNERS)
def test_nothing_of_a_test_row_reaches_tuning_scaling_or_correction(name):
    x, y = table()
    settings, probe, found = ModelSettings(trials=3, correct_bias=True), x.copy(), []
    for _ in range(2):
        trained = Training(learner_for(name, x, SILENT), y, np.arange(30), 1).run(settings)
        found.append(trained.predict(probe))
        x[30:], y[30:] = x[30:] * -50, 1e4
    assert found[0].std() > 1
    assert found[0] == pytest.approx(found[1], rel=1e-9)


def test_tuning_finds_settings_that_suit_the_data():
    x = np.linspace(0, 6, 120)[:, None]
    y, rows = np.sin(4 * x[:, 0]), np.arange(0, 120, 2)
    training = Training(learner_for("svr", x, SILENT), y, rows, 1)
    plain, tuned = (training.run(ModelSettings(trials=n)).predict(x[1::2]) for n in (0, 30))
    assert (tuned - y[1::2]).std() < 0.5 * (plain - y[1::2]).std()


@pytest.mark.parametrize(("name", "tolerance"), [("linear", 1e-6), ("forest", 0.35)])
def test_the_short_way_to_leave_one_out_agrees_with_a_fit_for_each_row(name, tolerance):
    x, y = table()
    x[:, 3] = np.arange(40) == 7  # one row alone settles this slope
    learner, rows = learner_for(name, x, SILENT), np.arange(40)
    fits = (learner.fit(y, np.delete(rows, row), learner.defaults(), row) for row in rows)
    long_way = [model.predict(x[[row]])[0] for row, model in enumerate(fits)]
    assert learner.each_left_out(y, 1) == pytest.approx(long_way, abs=tolerance)


def test_a_row_s_own_value_does_not_reach_its_left_out_forest():
    x, y = table()
    forest = learner_for("forest", x, SILENT)
    changed = forest.each_left_out(np.where(np.arange(40) == 5, 1000, y), 1)
    assert changed[5] == pytest.approx(forest.each_left_out(y, 1)[5], abs=0.3)
    assert changed.max() > 50


@pytest.mark.parametrize("name", ["forest", "svr", "ridge", "linear"])
def test_the_changes_behind_importance_equal_those_of_predicting_again(name):
    x, y = table()
    learner, donors = learner_for(name, x, SILENT), x[::-1]
    model = learner.fit(y, np.arange(40), learner.defaults(), 1)
    again = [model.predict(np.where(np.arange(4) == column, donors, x)) for column in range(4)]
    assert model.changes(x, donors) == pytest.approx(again - model.predict(x), abs=1e-9)


def test_linear_regression_and_spectra_need_no_optional_package():
    code = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "xgboost", "optuna", "numba"]))
import pandas as pd
from slashpiles.core import field_models as core
frame = core.spectral_features(pd.DataFrame({"y": range(9), "nm680": 0.1, "nm800": 0.5}))
study = core.validate_models(frame, ["y"], ["NDVI"], ["linear"], ["bootstrap"])
core.field_model_report(study, study.importance())
print(len(core.apply_to_layer(study.final_models(), frame)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "9"
