import numpy as np
import pytest
from shapely import Point, box

from slashpiles.core.accuracy.matching import match_piles, one_to_one, possible_pairs
from slashpiles.core.accuracy.settings import AssessmentSettings


def strip(start, end):
    return box(start, 0, end, 1)


def matched(detected, reference, **settings):
    pairs = match_piles(np.array(detected), np.array(reference), AssessmentSettings(**settings))
    return dict(zip(pairs.reference, pairs.detected, strict=True))


def test_the_largest_reference_chooses_first_even_with_the_worse_overlap():
    assert matched([strip(0, 4)], [strip(0, 3), strip(2, 9)], min_iou=0.05) == {1: 0}


def test_a_reference_takes_its_best_unused_detection():
    detected = [strip(0, 2), strip(0, 5)]
    assert matched(detected, [strip(0, 6), strip(0, 4)], min_iou=0.3) == {0: 1, 1: 0}


@pytest.mark.parametrize(("min_iou", "hits"), [(0.45, 1), (0.451, 0)])
def test_the_minimum_iou_is_inclusive(min_iou, hits):
    assert len(matched([strip(0, 4.5)], [strip(0, 10)], min_iou=min_iou)) == hits


def test_outlines_that_only_touch_never_match():
    assert matched([strip(0, 1)], [strip(1, 2)], min_iou=0) == {}


def test_points_match_nearest_first_and_within_reach_of_the_outline():
    points = [Point(11.5, 0), Point(10.5, 0), Point(33, 0), Point(53.1, 0)]
    assert matched([strip(0, 10), strip(30, 31), strip(50, 51)], points) == {1: 0, 2: 1}


def test_the_most_central_of_two_points_inside_wins():
    assert matched([strip(0, 10)], [Point(1, 0.5), Point(5, 0.5)]) == {1: 0}


def test_outlines_claim_detections_before_points():
    assert matched([strip(0, 2)], [Point(1, 0.5), strip(0, 3)]) == {1: 0}


def test_masking_a_detection_frees_its_reference_for_the_next_best():
    detected, reference = np.array([strip(0, 4), strip(0, 3)]), np.array([strip(0, 4)])
    pairs = possible_pairs(detected, reference, AssessmentSettings())
    assert one_to_one(pairs).detected.tolist() == [0]
    assert one_to_one(pairs, np.array([False, True])).detected.tolist() == [1]
