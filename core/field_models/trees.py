"""Regression trees as R's ranger grows them, compiled with numba.

Validation grows some 250,000 small trees, and most of their cost is sorting. Here the table is
ranked once, and a node sorts its rows by setting one bit for each rank.

A tree is three arrays by node: the `column` that it splits (-1 in a leaf), its `left` child, which
the right one follows, and its `value`: a threshold, or a leaf's mean.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers

Array = np.ndarray
trailing_zeros: Any = numbers.trailing_zeros  # its stub shows numba's own first argument
_compiled = njit(nogil=True, cache=True, error_model="numpy")
_ONE, _SIX, _TWELVE, _LOW = (np.uint64(number) for number in (1, 6, 12, 63))


@_compiled
def grow(
    ranks: Array,
    order: Array,
    ordered: Array,
    y: Array,
    counts: Array,
    candidates: int,
    node_size: int,
    state: np.uint64,
    roots: Array,
    column: Array,
    left: Array,
    value: Array,
) -> int:
    """Fills the last four arrays with a tree for each row of `counts`. Returns the nodes used.

    By column, `order` is the row of each rank and `ordered` its value. `counts` says how often each
    tree drew each row. A node of `node_size` draws or fewer is not split.
    """
    width, length = ranks.shape
    columns, rows = np.empty(width, np.uint32), np.empty(length, np.uint32)
    starts, ends = np.empty(2 * length, np.uint32), np.empty(2 * length, np.uint32)
    weights, sums = np.empty(length), np.empty(length)
    bits = np.zeros(length // 64 + 1, np.uint64)
    # In a long table most words of `bits` stay empty, so a second level marks those in use.
    marks, long = np.zeros(length // 4096 + 1, np.uint64), len(bits) > 16
    for index in range(width):
        columns[index] = index
    used = 0
    for tree in range(len(counts)):
        drawn = 0
        for row in range(length):
            weights[row], sums[row] = counts[tree, row], counts[tree, row] * y[row]
            rows[drawn] = row
            drawn += counts[tree, row] > 0
        root = node = roots[tree] = used
        starts[0], ends[0] = 0, drawn
        used += 1
        while node < used:
            start, end = starts[node - root], ends[node - root]
            weight, total, mixed = 0.0, 0.0, False
            for at in range(start, end):
                weight += weights[rows[at]]
                total += sums[rows[at]]
                mixed |= y[rows[at]] != y[rows[start]]
            best, chosen, cut, threshold = -1.0, -1, np.uint64(0), total / weight
            for turn in range(candidates if mixed and weight > node_size else 0):
                # Knuth's generator; its high bits pick the next column of a shuffle.
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                pick = turn + (np.int64(state >> np.uint64(33)) * (width - turn) >> 31)
                tried = columns[pick]
                columns[pick], columns[turn] = columns[turn], tried
                for at in range(start, end):
                    rank = np.uint64(ranks[tried, rows[at]])
                    bits[rank >> _SIX] |= _ONE << (rank & _LOW)
                    if long:
                        marks[rank >> _TWELVE] |= _ONE << (rank >> _SIX & _LOW)
                below, below_sum, last = 0.0, 0.0, np.inf
                for block in range(len(marks)):
                    mark = marks[block] if long else (_ONE << np.uint64(len(bits))) - _ONE
                    marks[block] = 0
                    while mark:
                        place = np.uint64(block * 64) + trailing_zeros(mark)
                        mark &= mark - _ONE
                        word, bits[place] = bits[place], 0
                        while word:
                            rank = (place << _SIX) + trailing_zeros(word)
                            word &= word - _ONE
                            here = ordered[tried, rank]
                            if here > last:
                                above_sum = total - below_sum
                                gain = below_sum**2 / below + above_sum**2 / (weight - below)
                                if gain > best:
                                    best, chosen, cut, middle = gain, tried, rank, (last + here) / 2
                                    threshold = middle if middle < here else last
                            below += weights[order[tried, rank]]
                            below_sum += sums[order[tried, rank]]
                            last = here
            column[node], left[node], value[node] = chosen, used, threshold
            if chosen >= 0:
                border = np.int64(start)
                for at in range(start, end):
                    moved = rows[at]
                    rows[at], rows[border] = rows[border], moved
                    border += ranks[chosen, moved] < cut
                starts[used - root], ends[used - root] = start, border
                starts[used - root + 1], ends[used - root + 1] = border, end
                used += 2
            node += 1
    return used


@_compiled
def predict(roots: Array, column: Array, left: Array, value: Array, x: Array, out: Array) -> None:
    """Fills `out` with each tree's prediction for each row.

    All rows descend a level at a time, so that the processor need not wait for any one of them.
    """
    rows, nodes = np.empty(len(x), np.uint32), np.empty(len(x), np.uint32)
    for tree in range(len(roots)):
        for at in range(len(x)):
            rows[at], nodes[at] = at, roots[tree]
        descending = len(x)
        while descending:
            kept = np.uint32(0)
            for at in range(descending):
                row, node = rows[at], nodes[at]
                out[tree, row] = value[node]  # a leaf's is the last
                right = x[row, np.uint32(max(column[node], 0))] > value[node]
                rows[kept], nodes[kept] = row, left[node] + right
                kept = np.uint32(kept + (column[node] >= 0))
            descending = int(kept)


@_compiled
def add_changes(
    roots: Array, column: Array, left: Array, value: Array, x: Array, donors: Array, out: Array
) -> None:
    """Adds to `out[j, row]` how the trees' sum moves if the row takes its donor's column j.

    Only the columns on a row's path can move it, however many there are.
    """
    for root in roots:
        for row in range(len(x)):
            leaf = root
            while column[leaf] >= 0:
                leaf = left[leaf] + (x[row, column[leaf]] > value[leaf])
            node = root
            while column[node] >= 0:
                swapped = column[node]
                right = x[row, swapped] > value[node]
                if (donors[row, swapped] > value[node]) != right:
                    other, first = root, True
                    while column[other] >= 0:
                        own = turn = x[row, column[other]] > value[other]
                        if column[other] == swapped:
                            turn = donors[row, swapped] > value[other]
                        first &= own == turn or other >= node  # count only the first parting
                        other = left[other] + turn
                    out[swapped, row] += first * (value[other] - value[leaf])
                node = left[node] + right
