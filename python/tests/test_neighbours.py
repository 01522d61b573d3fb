import flockfield as ff
import numpy as np
import pytest
from scipy.spatial import cKDTree


def pairs(*arguments):
    i, j = ff.neighbours(*arguments)
    found = set(zip(i.tolist(), j.tolist()))
    assert len(found) == len(i) and (np.diff(i) >= 0).all()
    return found


def expected(points, radius, box=None):
    half = cKDTree(points if box is None else np.mod(points, box), boxsize=box).query_pairs(radius)
    return half | {(j, i) for i, j in half}


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("box", [None, 1.1, [0.3, 1.7, 0.11]])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (5e8, 1), (-3, 1e-9)])
def test_it_agrees_with_scipy(axes, box, shift, scale):
    points = (np.random.default_rng(axes).random((700, axes)) * 2 - 0.5 + shift) * scale
    box = None if box is None else np.resize(box, axes) * scale
    found = pairs(points, 0.1 * scale, box)
    assert len(found) > 100 and found == expected(points, 0.1 * scale, box)


def test_groups_that_are_far_apart_keep_their_precision():
    group = np.random.default_rng(1).random((400, 2))
    points = np.concatenate([group, group + 3e6])
    assert pairs(points, 0.05) == expected(points, 0.05)


def test_a_lattice_has_the_pairs_that_are_exactly_at_the_radius():
    lattice = [[x, y] for x in range(9) for y in range(7)]
    assert pairs(lattice, 1, [9, 7]) == expected(lattice, 1, [9, 7])
    assert len(pairs(lattice, 1, [9, 7])) == 4 * 63


def test_there_is_no_cap_and_few_points_are_fine():
    assert len(ff.neighbours(np.zeros((2500, 3), np.float16), 0.5)[0]) == 2500 * 2499
    assert pairs([], 1) == pairs([[1, 2]], 1) == set()
    assert pairs([[1, 2], [1, 2], [1, 3]], 0) == {(0, 1), (1, 0)}


def test_a_result_that_is_too_large_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"at least 3,599,940,000 pairs.* 28\.8 GB"):
        ff.neighbours(np.zeros((60_000, 2)), 1, max_pairs=1e9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, np.nan]], 1), "point 0 is not finite"),
        (([0, 1, 2], 1), "shape"),
        (([[0, 1], [2]], 1), "real numbers"),
        (([[0, 1]], -1), "radius"),
        (([[0, 1]], "far"), "radius"),
        (([[0, 1]], 1, [1, 2, 3]), "box"),
        (([[0, 1]], 1, 0), "box"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ff.neighbours(*arguments)
