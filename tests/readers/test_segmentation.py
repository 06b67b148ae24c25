"""The `Segmentation` type."""

import numpy as np
import pytest

from plenovol import InputError, Segmentation, Volume, load_labels
from plenovol.core.labels import colour_of


def segmentation(*numbers, **table):
    return Segmentation(Volume(np.resize([0, *numbers], (4, 3, 2))), **table)


@pytest.mark.parametrize("seed", range(5))
def test_numbers_and_counts_match_numpy(seed):
    rng = np.random.default_rng(seed)
    voxels = rng.choice([0, -3, 7, 2**31 + 5, np.nan], (2, 6, 5, 4)).repeat(2, axis=1 + seed % 3)
    labels = Segmentation([Volume(each.transpose(rng.permutation(3))[::-1]) for each in voxels])
    assert labels.numbers.tolist() == [-3, 7, 2**31 + 5]
    np.testing.assert_array_equal(
        labels.voxel_counts(), [[(each == n).sum() for n in labels.numbers] for each in voxels]
    )


def test_a_colour_depends_on_its_number_alone_and_differs_from_its_neighbours():
    assert segmentation(2, 41, 2**31)[1] == segmentation(41)[0]
    colours = colour_of(np.arange(1, 2501))
    assert colours.min() >= 0 and colours.max() <= 1 and colours.max(axis=1).min() >= 0.7
    assert np.abs(np.diff(colours, axis=0)).max(axis=1).min() > 0.25


def test_labels_are_found_by_name_before_number():
    labels = segmentation(1, 2, 3, 9, names={1: "Kidney_left", 2: "9", 3: "kidney left"})
    assert labels.find(" KIDNEY  left") == [0, 2] and labels.find("9") == [1] and labels.find(9) == [3]
    assert labels.find("3") == labels.find(np.uint8(3)) == [2]
    with pytest.raises(InputError, match="did you mean 'Kidney_left'"):
        labels.find("kidny left")
    for missing in (0, 4, 10, 10**30, "", 1.5, None):
        with pytest.raises(InputError, match="there is no label"):
            labels.find(missing)


def test_changes_make_a_copy_and_survive_reloading():
    labels = segmentation(1, 2, 3, names={2: "liver"}, colors={3: "#ff0000"})
    changed = labels.changed(show=["liver", 3], hide=[3], colors={"liver": "green"}, opacities={2: 0.5})
    assert [each.opacity for each in changed] == [0, 0.5, 0] and changed[1].color == (0, 128 / 255, 0)
    assert labels.opacities.all() and labels[2].color == (1, 0, 0)
    assert [each.opacity for each in changed.changed(show=[1, 2])] == [1, 0.5, 0]
    assert list(load_labels(changed, spacing=2)) == list(changed)


def test_one_name_need_not_be_in_a_list():
    labels = segmentation(1, 2, 12, names={1: "liver"})
    assert labels.changed(show="12").opacities.tolist() == [0, 0, 1]
    assert labels.changed(hide="liver").opacities.tolist() == labels.changed(hide=1).opacities.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: segmentation(0.5), "whole numbers"),
        (lambda: Segmentation(np.zeros((2, 2, 2))), "load_labels"),
        (lambda: Segmentation("labels.nii.gz"), "load_labels"),
        (lambda: Segmentation([]), "layers"),
        (lambda: segmentation(1, names={"liver": 1}), "by number"),
        (lambda: segmentation(1, colors={1: "no colour"}), "label 1"),
        (lambda: segmentation(1).changed(opacities={1: 2}), "opacity"),
        (lambda: Segmentation(Volume(np.arange(101**3).reshape(101, 101, 101))), "limit"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
