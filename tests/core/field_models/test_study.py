import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from slashpiles.core import field_models as core
from slashpiles.core.errors import CancelledError, InputError, SettingsError
from slashpiles.core.field_models import ModelSettings, validate_models
from slashpiles.core.field_models.settings import LEARNERS, SCHEMES
from slashpiles.core.progress import Progress

RANGER_RMSE = 21.21  # ranger 0.14.1 with its defaults, out of bag, the mean of seeds 1 to 10
X = ["a", "b", "c"]


@pytest.fixture(scope="module")
def moscow(shared):
    table = pd.read_csv(shared("data/tables/MoscowMtStJoe.csv"))
    points = gpd.points_from_xy(table["EASTING"], table["NORTHING"], crs=26911)
    return gpd.GeoDataFrame(table, geometry=points), list(table.loc[:, "ELEVMEAN":])


@pytest.fixture
def plots():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 3)), columns=X)
    table["y"] = 20 + 5 * table["a"] + random.normal(size=40)
    table["noise"], table["site"] = 10 + random.normal(size=40) * 4, list("pq") * 20
    points = gpd.points_from_xy(*random.uniform(0, 0.1, (2, 40)), crs=4326)
    return gpd.GeoDataFrame(table, geometry=points)


def test_every_learner_has_skill_under_every_scheme_on_the_real_plots(moscow):
    frame, lidar = moscow
    settings = ModelSettings(bootstraps=20, repeats=1)
    study = validate_models(
        frame, ["Total_BA"], lidar, LEARNERS, SCHEMES, settings, site_field="site_derived"
    )
    assert len(study.metrics) == 6 + 4 * 5
    assert (study.metrics["rows"] == 165).all()
    assert (study.metrics["skill"] > 0.15).all()
    assert study.metrics.groupby("learner")["r2_diff"].sum().abs().max() < 1e-9
    details = study.details().query("learner == 'ridge' and scheme == 'spatial'")
    assert details["site"].dropna().tolist() == ["MoscowMt", "StJoe"]
    assert details["fold"].dropna().tolist() == [1, 2, 3, 4, 5]


def test_the_forest_s_out_of_bag_error_is_within_5_percent_of_ranger_s(moscow):
    found = validate_models(moscow[0], ["Total_BA"], moscow[1]).metrics["rmse"].item()
    assert found == pytest.approx(RANGER_RMSE, rel=0.05)


def test_the_correction_moves_the_slope_toward_one_and_both_are_shown(moscow):
    settings, schemes = ModelSettings(correct_bias=True, repeats=1), ["out_of_bag", "spatial"]
    study = validate_models(moscow[0], ["Total_BA"], moscow[1], ["forest"], schemes, settings)
    slopes = study.metrics.pivot(index="scheme", columns="corrected", values="slope")
    assert ((slopes[True] - 1).abs() < (slopes[False] - 1).abs() - 0.1).all()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_shuffled_response_shows_no_skill_with_thousands_of_features(shared, name):
    spectra = pd.read_csv(shared("data/tables/spectral_data.csv"))
    shuffled = np.random.default_rng(0).permutation(spectra["chlorophyll"])
    spectra = spectra.copy().assign(shuffled=shuffled, block=spectra["site"] % 4)
    settings = ModelSettings(pairs=1, pair_bands=70, trials=0 if name == "boosting" else 2)
    fields = (["chlorophyll", "shuffled"], [f"nm{nm}" for nm in range(450, 1000, 5)])
    study = validate_models(
        spectra, *fields, [name], ["leave_site_out"], settings, site_field="block"
    )
    real, noise = study.metrics.to_dict("records")
    assert study.sample.sets[0].width > 2400
    assert noise["r2"] < 0.1
    assert noise["skill"] < 0.05
    assert name == "linear" or real["skill"] > 0.4


def test_the_same_seed_gives_the_same_result_and_another_does_not(plots):
    def run(seed):
        settings = ModelSettings(seed=seed, trials=2, folds=2, repeats=1, correct_bias=True)
        study = validate_models(plots, ["y"], X, LEARNERS, ["spatial"], settings)
        applied = core.apply_to_layer(study.final_models(), plots)
        return study.predictions(), study.importance(), applied

    first = run(3)
    assert all(one.equals(other) for one, other in zip(first, run(3), strict=True))
    assert not first[0].equals(run(4)[0])


def test_responses_are_ranked_and_the_better_set_is_applied(plots):
    study = validate_models(plots, ["noise", "y"], ["b", "c"], ["linear"], predictors_b=["a"])
    assert study.metrics.query("predictors == 'B'")["rank"].tolist() == [2, 1]
    applied = core.apply_to_layer(study.final_models(), plots.assign(a=10))
    assert applied["pred_2"].to_numpy() == pytest.approx(70, abs=3)
    assert (applied["outside"] == 1).all()


def test_a_set_that_the_target_lacks_is_scored_but_not_applied(plots):
    targets = core.Targets(plots[["b"]])
    study = validate_models(plots, ["y"], ["a"], ["linear"], predictors_b=["b"], targets=targets)
    assert study.best["predictors"].tolist() == ["B"]
    assert 'no field "a"' in study.warnings[0]
    with pytest.raises(InputError, match='target layer has no field "a"'):
        validate_models(plots, ["y"], ["a"], targets=targets)


def test_every_learner_finds_the_predictor_that_matters(plots):
    study = validate_models(plots, ["y"], X[::-1], LEARNERS, ["leave_site_out"], site_field="site")
    table = study.importance()
    assert table.groupby("learner")["predictor"].first().tolist() == ["a"] * 5
    assert table[["gain", "cover", "frequency"]].sum().tolist() == pytest.approx([1, 1, 1])


def test_folds_within_a_site_learn_from_that_site_alone(plots):
    plots["y"] += np.where(plots["site"] == "p", 1000, 0)
    plots.loc[:1, "site"] = "tiny"
    study = validate_models(plots, ["y"], X, ["linear"], ["spatial_in_site"], site_field="site")
    assert study.metrics["rmse"].item() < 2
    assert "leave out 2 rows, in tiny" in study.warnings[0]


def test_rejected_and_incomplete_rows_are_counted_and_the_rest_keep_their_numbers(plots):
    plots["review"], lines = ["rejected"] + [""] * 39, []
    plots.loc[2, "a"], plots.loc[3, "site"], plots.loc[4, "geometry"] = np.nan, None, None
    progress, chosen = Progress(log=lines.append, warn=lines.append), (["linear"], ["spatial"])
    study = validate_models(plots, ["y"], X, *chosen, progress=progress, site_field="site")
    assert "1 of 40 piles: rejected" in lines[0]
    assert "3 of 39 rows" in lines[1]
    assert "Rows: 3, 4, 5." in lines[1]
    found = study.predictions()
    assert sorted(set(found["row"])) == [2, *range(6, 41)]
    assert found["observed"].tolist() == plots["y"][found["row"] - 1].tolist()
    applied = core.apply_to_layer(study.final_models(), plots, progress)
    assert (len(applied), applied["predicted"].isna().sum()) == (39, 1)
    assert any("have no prediction. Rows: 3." in line for line in lines)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.assign(a=["1"] * 39 + ["n.d."]), {}, 'Row 40 .* "n.d." in the field "a"'),
        (lambda f: f.head(4), {}, "at least 5 are needed"),
        (lambda f: f.head(0), {}, "layer has none"),
        (lambda f: f.assign(b=np.nan), {}, r"leave out: b \(40\)"),
        (lambda f: f.assign(y=1), {}, "same y"),
        (lambda f: f, {"schemes": ["leave_site_out"]}, "names the sites"),
        (lambda f: f, {"learners": []}, "at least one learner"),
        (lambda f: f.drop(columns="geometry"), {"schemes": ["spatial"]}, "Create points layer"),
        (lambda f: f.iloc[[0, 1, 2] * 4], {"schemes": ["spatial"]}, "there are 3"),
        (
            lambda f: f.assign(site=["p", "P "] * 20),
            {"schemes": ["leave_site_out"], "site_field": "site"},
            'Every row is in the site "p"',
        ),
        (lambda f: pd.concat([f] * 100), {"learners": ["svr"]}, "limited to 3,000 rows"),
        (lambda f: pd.concat([f] * 1000), {"learners": ["boosting"]}, "would take about"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(plots, change, options, message):
    with pytest.raises((InputError, SettingsError), match=message):
        validate_models(change(plots), ["y"], X, **options)


def test_the_fewest_rows_get_through_every_learner_with_tuning_and_correction(plots):
    settings = ModelSettings(trials=1, correct_bias=True, folds=2, repeats=1)
    few = plots.head(5).assign(site=list("ppppq"), c=1)
    schemes = ["out_of_bag", "leave_site_out", "spatial"]
    study = validate_models(few, ["y"], X, LEARNERS, schemes, settings, site_field="site")
    assert np.isfinite(study.metrics["rmse"]).all()


def test_a_response_among_the_predictors_is_not_used(plots):
    study = validate_models(plots, ["noise"], ["noise", "b"], ["linear"])
    assert "cannot predict itself" in study.warnings[0]
    assert "no better than its mean" in study.warnings[1]


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_cancel_is_heard_inside_one_fit(plots, name):
    study, looks = validate_models(plots.head(5), ["y"], X, [name]), []
    study.learners["A", name].progress = Progress(is_cancelled=lambda: not looks.append(1))
    with pytest.raises(CancelledError):
        study.final_models()


def test_names_stay_text_in_the_report(plots):
    plots = plots.rename(columns={"y": "<script>", "a": "$x^$"}).replace({"p": "<b>"})
    study = validate_models(
        plots,
        ["<script>", "noise"],
        ["$x^$", "b"],
        ["linear"],
        predictors_b=["c"],
        site_field="site",
    )
    page = core.field_model_report(study, study.importance())
    assert "&lt;script&gt; = " in page
    assert "<script>" not in page
    assert "<b>" not in page
