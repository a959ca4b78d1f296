"""Outlines, and the pieces that a source is nested in."""

import numpy as np
import pytest

from atlas_addon.core.geometry.coverage import label_blocks, touched_blocks
from atlas_addon.core.geometry.islands import find_pieces
from atlas_addon.core.geometry.outlines import Outline, windows_of
from atlas_addon.core.paint.sampling import Window


def squares(*boxes):
    """Each is x, y and a side."""
    corners = np.array([[(x, y), (x + n, y), (x + n, y + n), (x, y + n)] for x, y, n in boxes], float)
    return corners.reshape(-1, 2).T, np.arange(len(boxes) + 1) * 4


def count(boxes, padding):
    return len(find_pieces(*squares(*boxes), padding).windows)


def painted(windows, width, height):
    cover = np.zeros((height, width), int)
    for x, y, across, up in windows:
        cover[y : y + up, x : x + across] += 1
    return cover


@pytest.mark.parametrize("seed", range(30))
def test_every_point_of_a_face_lies_in_its_own_piece_however_the_face_is_divided(seed):
    random = np.random.default_rng(seed)
    sides = random.choice([3, 4, 4, 6], random.integers(1, 40))
    starts, face = np.cumsum([0, *sides]), np.repeat(np.arange(len(sides)), sides)
    spread = random.choice([0, 3, 30, 200], len(sides), p=[0.1, 0.4, 0.4, 0.1])[face]
    points = random.uniform(-300, 900, (2, len(sides)))[:, face] + random.uniform(-1, 1, (2, len(face))) * spread
    points = (points // 4 * 4 if seed % 3 == 0 else points).astype(np.float32)
    division = find_pieces(points, starts, int(random.choice([0, 2, 8])))
    for number, side in enumerate(sides):
        window, outline = division.pieces[0 if division.of_face is None else division.of_face[number]]
        inside = points[:, face == number] @ random.dirichlet(np.full(side, 0.3), 200).T
        x, y, width, height = np.array(windows_of(window, outline)).T[:, :, None]
        gaps = np.max([x - inside[0], inside[0] - x - width, y - inside[1], inside[1] - y - height], axis=0)
        assert gaps.min(axis=0).max() < 0.03


def test_a_large_triangle_takes_half_of_its_box():
    assert touched_blocks(np.array([[0, 100, 0], [0, 0, 100.0]]), np.array([0, 3]), (100, 100)).mean() < 0.53


def test_faces_past_the_budget_of_rows_count_by_their_boxes():
    def share(copies):
        points = np.tile([[0, 100, 0], [0, 0, 100.0]], copies)
        return touched_blocks(points, np.arange(copies + 1) * 3, (100, 100)).mean()

    assert share(300) < 0.53 < 1 == share(350)


def test_blocks_hang_together_by_their_sides():
    mask = np.array([[1, 0, 1, 0], [1, 1, 1, 0], [0, 0, 0, 1]], bool)
    assert label_blocks(mask).tolist() == [[1, 0, 1, 0], [1, 1, 1, 0], [0, 0, 0, 2]]


def test_islands_travel_together_while_their_padding_meets():
    assert count([(1, 1, 10), (29, 1, 10)], 8) == 1
    assert count([(1, 1, 10), (33, 1, 10)], 8) == 2


def test_large_islands_leave_their_neighbors_but_never_what_overlaps_them():
    assert count([(1, 1, 30), (41, 1, 10)], 8) == 2
    assert count([(1, 1, 26), (37, 1, 10)], 8) == 1
    assert count([(1, 1, 100), (50, 50, 100)], 8) == 1
    assert count([(x * 48 + 1, y * 48 + 1, 38) for x in range(8) for y in range(8)], 8) == 32 + 1


@pytest.mark.parametrize(("across", "pieces"), [(14, 196), (15, 9), (224, 1)])
def test_a_scan_of_many_islands_stays_a_few_pieces(across, pieces):
    step = 4096 / across
    boxes = [(x * step, y * step, min(step / 2, 30)) for x in range(across) for y in range(across)]
    assert count(boxes, 16) == pieces


@pytest.mark.parametrize("seed", range(20))
def test_a_padded_outline_holds_all_that_is_within_its_padding_and_no_spare_block(seed):
    random = np.random.default_rng(seed)
    old, padding, block = random.integers(5, 90, 2), int(random.integers(0, 9)), int(random.choice([4, 8]))
    new = old if seed % 2 else random.integers(3, 120, 2)
    mask = random.random(-(-old[::-1] // 4)) < 0.05
    mask[0, 0] = True
    outline, outer = Outline(4, mask), Window(0, 0, *(new + 2 * padding))
    wanted = []
    for x, y, width, height in windows_of(Window(0, 0, *old), outline):
        low, high = (x, y) * new // old, -(-np.array([x + width, y + height]) * new // old)
        wanted.append((*low, *(high - low + 2 * padding)))
    needed, padded = painted(wanted, *outer[2:]) > 0, outline.padded(old, new, padding, block)
    taken = painted(windows_of(outer, padded), *outer[2:])
    assert (taken.max(), taken.sum(), taken[needed].min()) == (1, padded.area_within(*outer[2:]), 1)
    assert len({(y // block, x // block) for y, x in np.argwhere(needed).tolist()}) == padded.mask.sum()
    assert np.array_equal(Outline.from_text(padded.as_text()).mask, padded.mask)
