"""The HTML report of an assessment."""

import shapely

from ..progress import SILENT, Progress
from ..report.document import Report
from ..report.tables import shown
from . import maps, plots, tables
from .agreement import LIMIT_IN_SD, MIN_PAIRS, agreement
from .assess import Assessment
from .prediction import Prediction, add_prediction
from .scores import comparable
from .sizes import SCORED, VOLUMES
from .status import FALSE, MISS

MAX_CLOSE_UPS = 12
MAX_OUTLIERS = 25


def assessment_report(
    assessment: Assessment, progress: Progress = SILENT, prediction: Prediction | None = None
) -> str:
    """The assessment as one HTML page that needs no other file."""
    counts = f"Detected piles: {len(assessment.detected):,}"
    report = Report("Pile accuracy", f"{counts}. Reference piles: {len(assessment.reference):,}.")
    _overview(report, assessment)
    if prediction:
        add_prediction(report, prediction, assessment.scores)
    parts = (_map, _sizes, _volumes, _totals, _summaries, _misses, _false_piles)
    for done, add in enumerate(parts):
        progress(done / len(parts))
        add(report, assessment)
    progress(1.0)
    return report.html()


def warn_if_simulated(report: Report, simulated: bool) -> None:
    if simulated:
        report.note(
            "This site is simulated. Its scores show how the tools work, not how accurate they "
            "are on a real survey.",
            warning=True,
        )


def _overview(report: Report, assessment: Assessment) -> None:
    warn_if_simulated(report, assessment.simulated)
    scores, settings = assessment.scores, assessment.settings
    rates = {"F-score": "f_score", "Precision": "precision", "Recall": "recall"}
    counts = {"Hits": "tp", "Missed piles": "fn", "False piles": "fp"}
    report.headline(
        {label: shown(scores[key], ".3f") for label, key in rates.items()}
        | {label: shown(scores[key]) for label, key in counts.items()}
    )
    overlap = f"with an IoU of at least {settings.min_iou:g}" if settings.min_iou else "at all"
    rules = {
        2: f"A hit overlaps a reference outline {overlap}. ",
        0: f"A hit lies within {settings.max_distance:g} m of a reference point. ",
    }
    dimensions = shapely.get_dimensions(assessment.reference)
    report.paragraph(
        "".join(rule for dimension, rule in rules.items() if dimension in dimensions)
        + "Each pile is matched at most once. Precision is the share of detected piles that are "
        "hits, recall the share of reference piles that were found, and the F-score their "
        "harmonic mean. A share of no piles counts as 1."
    )
    for note in assessment.notes:
        report.note(note)


def _map(report: Report, assessment: Assessment) -> None:
    if len(assessment.matches):
        report.section("Map")
        caption = "One marker per pile, not to scale."
        if len(assessment.boundary):
            caption += " The grey line is the boundary."
        with report.figure(caption, height=6) as figure:
            maps.draw_map(figure, assessment)


def _sizes(report: Report, assessment: Assessment) -> None:
    report.section("Size errors")
    matches = assessment.matches
    sizes = [size for size in SCORED if comparable(*size.values(matches)).any()]
    if not sizes:
        report.paragraph(
            "No sizes can be compared. That takes hits whose reference has an outline, or a "
            "height or diameter measured in the field."
        )
        return
    report.paragraph(
        "Errors are detected minus reference, over the hits that have both values. The detected "
        "diameter is compared with the one measured in the field and with the longest chord of "
        "the reference outline, where the reference has them."
    )
    report.table(tables.error_table(matches, sizes), formats=tables.FORMATS)
    width = min(9.0, 3.2 * len(sizes))
    caption = "Each dot is a hit. On the dotted line the two sizes are equal."
    with report.figure(caption, width=width, height=width / len(sizes) + 0.2) as figure:
        plots.draw_sizes(figure, matches, sizes)


def _volumes(report: Report, assessment: Assessment) -> None:
    report.section("Volume")
    matches, found = assessment.matches, {}
    for volume in VOLUMES:
        detected, field = volume.values(matches)
        if (both := comparable(detected, field)).any():
            found[volume] = agreement(detected[both], field[both])
    if not found:
        report.paragraph(
            "No volumes can be compared. That takes hits with a detected height or volume, and "
            "both a height and a diameter measured in the field."
        )
        return
    report.paragraph(
        "Volume is compared, not scored: the field volume is itself an estimate, the paraboloid "
        "of the measured height and diameter. The detected paraboloid applies that formula to the "
        "detected sizes. The sum of the height model's cells is a different quantity."
    )
    for table, caption in (
        (tables.difference_table(found), "Mean difference and paired t-test"),
        (tables.regression_table(found), "Regression on field volume, and limits of agreement"),
    ):
        report.table(table, caption, formats=tables.FORMATS)
    if any(not result.complete for result in found.values()):
        report.note(f"The test, regression and limits need {MIN_PAIRS} or more pairs that vary.")
    for volume, result in found.items():
        caption = (
            f"{volume.label}. Dotted lines mark equal volumes. Solid lines are the regression "
            f"and the mean difference; dashed lines lie {LIMIT_IN_SD} SD from that mean."
        )
        with report.figure(caption, height=3.6) as figure:
            plots.draw_volumes(figure, matches, volume, result)
        if len(outliers := tables.outlier_table(matches, volume, result)):
            caption = f"{volume.caption}: piles beyond {LIMIT_IN_SD} SD, the farthest first"
            report.table(outliers, caption, formats=tables.FORMATS, max_rows=MAX_OUTLIERS)


def _totals(report: Report, assessment: Assessment) -> None:
    if len(totals := tables.totals_table(assessment.matches)):
        report.section("Stand totals")
        report.paragraph(
            "Sums over all piles that have the value, matched or not, so missed and false piles "
            "can offset each other. The difference is a share of the reference total."
        )
        report.table(totals, formats=tables.FORMATS)


def _summaries(report: Report, assessment: Assessment) -> None:
    report.section("Summary statistics")
    for name, fields in tables.DESCRIBED.items():
        if len(summary := tables.summary_table(assessment.matches, fields)):
            report.table(summary, f"{name} piles")
        else:
            report.paragraph(f"There are no sizes of {name.lower()} piles.")


def _misses(report: Report, assessment: Assessment) -> None:
    _gallery(report, assessment, MISS, "Missed piles")


def _false_piles(report: Report, assessment: Assessment) -> None:
    _gallery(report, assessment, FALSE, "False piles")


def _gallery(report: Report, assessment: Assessment, status: str, title: str) -> None:
    total = int((assessment.matches["status"] == status).sum())
    if not total:
        return
    report.section(title)
    rows = maps.largest_errors(assessment, status, MAX_CLOSE_UPS)
    if len(rows) < total:
        report.paragraph(
            f"Showing {len(rows)} of {total:,}, the largest outlines first. "
            "The layer of matches holds them all."
        )
    caption = (
        "The pile in question is coloured. Solid lines are detected outlines; dashed lines and "
        "crosses are the reference. The IoU or gap is to the closest pile of the other layer."
    )
    with report.figure(caption, height=2.7 * maps.gallery_rows(len(rows))) as figure:
        maps.draw_gallery(figure, assessment, rows)
