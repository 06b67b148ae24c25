"""Time points, overlapping passes and copies: no volume mixes what was acquired apart."""

import numpy as np
import pytest
from dicom_files import all_frames, enhanced, heights_of, image, item, phantom, save, values, with_groups, write_series
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from plenovol.errors import InputError
from plenovol.readers.dicom import count_frames, read_dicom

DATA = phantom(6, 3, 4)
TIMES = np.stack([DATA, DATA + 1, DATA + 2])

# Ways in which scanners tell slice `index` of pass `number` from those of other passes.
MARKS = {
    "acquisition number": lambda number, index: {"AcquisitionNumber": number},
    "time of the pass": lambda number, index: {"AcquisitionTime": f"10{number:02}00"},
    "time of each slice": lambda number, index: {"AcquisitionDateTime": f"2020010110{number:02}{index:02}"},
    "instance numbers": lambda number, index: {"InstanceNumber": 100 * number + index},
}


def write_passes(folder, passes, mark="acquisition number", **options):
    """`passes` are lists of heights. All the values of pass n are 100 * (n + 1)."""
    for number, heights in enumerate(passes):
        for index, height in enumerate(heights):
            pixels = np.full((2, 2), 100 * (number + 1), np.int16)
            dataset = image(pixels, (0, 0, height), **MARKS[mark](number, index), **options)
            save(dataset, folder / dataset.SOPInstanceUID)


def profiles(folder):
    return [frame[:, 0, 0] for frame in all_frames(folder)]


@pytest.mark.parametrize("modality", ["CT", "MR"])
@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("start", [15, 16, 22.3, 27.9])
def test_overlapping_passes_are_joined_at_one_seam(tmp_path, caplog, start, mark, modality):
    write_passes(tmp_path, [np.arange(0, 30, 2), np.arange(30, -2, -2) + start], mark, Modality=modality)
    volume = read_dicom(tmp_path)
    profile, heights = volume.data[0, 0], heights_of(volume)
    assert np.allclose(heights[[0, -1]], (0, 30 + start)) and volume.spacing[2] > 0.9
    assert (np.diff(profile) >= 0).all()
    seam = (start + 28) / 2
    assert (profile[heights < seam - 2] == 100).all() and (profile[heights > seam + 3] == 200).all()
    assert "overlap" in caplog.text


@given(
    st.lists(st.tuples(st.integers(-6, 14), st.integers(4, 9), st.booleans()), min_size=2, max_size=4),
    st.sampled_from(sorted(MARKS)),
    st.floats(0.1, 1.9),
)
def test_no_volume_returns_to_a_pass_that_it_has_left(tmp_path_factory, shapes, mark, offset):
    folder, passes, start = tmp_path_factory.mktemp("passes"), [], 0
    for shift, count, descending in shapes:
        start += 2 * shift + offset
        passes.append((start + 2 * np.arange(count))[:: -1 if descending else 1])
    write_passes(folder, passes, mark)
    read = [read_dicom(folder, frame=frame) for frame in range(len(all_frames(folder)))]
    for volume in read:
        turns = np.sign(np.diff(volume.data[0, 0][volume.data[0, 0] > 0]))
        assert np.count_nonzero(np.diff(turns[turns != 0])) <= len(passes) - 2
    ends = np.concatenate([heights_of(volume)[[0, -1]] for volume in read])
    assert np.allclose([ends.min(), ends.max()], [min(map(min, passes)), max(map(max, passes))], atol=1e-3)


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(("count", "drift"), [(2, 1), (2, 0.3), (7, 0.13)])
def test_repeated_passes_at_drifting_positions_are_frames(tmp_path, mark, count, drift):
    write_passes(tmp_path, [np.arange(0, 12, 2) + drift * number for number in range(count)], mark)
    assert np.array_equal(profiles(tmp_path), np.outer(np.arange(1, count + 1), [100] * 6))


@pytest.mark.parametrize("mark", MARKS)
def test_odd_and_even_mr_slices_are_one_volume(tmp_path, mark):
    write_passes(tmp_path, [range(0, 24, 4), range(2, 24, 4)], mark, Modality="MR")
    assert np.array_equal(profiles(tmp_path), [[100, 200] * 6])


@pytest.mark.parametrize("mark", ["acquisition number", "instance numbers"])
def test_a_table_that_shuttles_gives_whole_time_points(tmp_path, mark):
    write_passes(tmp_path, [range(0, 16, 2), range(26, 10, -2)] * 2, mark)
    assert np.array_equal(profiles(tmp_path), [[100] * 7 + [200] * 7, [300] * 7 + [400] * 7])


def test_slices_that_tracked_a_bolus_are_left_out(tmp_path, caplog):
    write_passes(tmp_path, [[5.3], [5.3], [5.3], range(0, 12, 2)])
    assert np.array_equal(profiles(tmp_path), [[400] * 6])
    assert count_frames(tmp_path) == 1
    assert caplog.text.count("3 of 9 slices") == 1


def test_two_reconstructions_in_one_series_are_kept_apart(tmp_path):
    write_series(tmp_path, DATA, SliceThickness=2)
    write_series(tmp_path, -DATA[:3], [0.5, 4.5, 8.5], prefix="B", SliceThickness=4)
    thin, thick = all_frames(tmp_path)
    assert np.array_equal(thin, DATA) and np.array_equal(thick, -DATA[:3])


def test_overlapping_multi_frame_files_are_joined(tmp_path):
    for number, start in enumerate([0, 7]):
        save(enhanced(np.full_like(DATA, number), start + 2 * np.arange(6)), tmp_path / str(number))
    (profile,) = profiles(tmp_path)
    assert (np.diff(profile) >= 0).all() and (profile[0], profile[-1]) == (0, 1)


@pytest.mark.parametrize("label", ["AcquisitionNumber", "TemporalPositionIdentifier"])
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("lacking", [{2}, {1, 4}])
def test_slices_that_have_lost_their_label_stay_in_their_volume(tmp_path, label, count, lacking):
    for time, index in np.ndindex(count, 6):
        lost = index in lacking and time == index % count
        dataset = image(TIMES[time, index], (0, 0, index), **{label: "" if lost else time + 1})
        save(dataset, tmp_path / dataset.SOPInstanceUID)
    assert np.array_equal(all_frames(tmp_path), TIMES[:count])


def test_a_time_series_that_was_stopped_early(tmp_path):
    write_passes(tmp_path, [range(6), range(6), range(4)], "instance numbers")
    assert [profile.tolist() for profile in profiles(tmp_path)] == [[100] * 6, [200] * 6, [300] * 4]


@pytest.mark.parametrize(
    "mark",
    [
        lambda time, index: {"AcquisitionDateTime": f"2020010{time + 1}0{9 - time}"},
        lambda time, index: {"ContentTime": f"10000{time}"},
        lambda time, index: {"ImageIndex": 6 * time + index + 1, "NumberOfSlices": 6},
        lambda time, index: {"NominalPercentageOfCardiacPhase": 10 * time},
        lambda time, index: {"InversionTime": 100 * time},
        lambda time, index: {"InstanceNumber": 3 * index + time, "TriggerTime": (time * index + index // 2) % 2},
    ],
)
def test_other_marks_of_time(tmp_path, mark):
    for time, index in np.ndindex(3, 6):
        dataset = image(TIMES[time, index], (0, 0, index), **mark(time, index))
        save(dataset, tmp_path / dataset.SOPInstanceUID)
    assert np.array_equal(all_frames(tmp_path), TIMES)


@pytest.mark.parametrize("name", ["{number}", "t{time}/{shuffled}", "z{index}_t{time}"])
def test_with_nothing_else_to_go_by_orderly_names_part_time_points(tmp_path, name):
    for number, (time, index) in enumerate(np.ndindex(3, 6)):
        path = name.format(number=number, time=time, index=index, shuffled=number * 7 % 18)
        save(image(TIMES[time, index], (0, 0, index)), tmp_path / path)
    assert np.array_equal(all_frames(tmp_path), TIMES)


def test_time_points_that_nothing_tells_apart_are_refused(tmp_path):
    for name, (time, index) in zip(map(str, np.random.default_rng(0).permutation(18)), np.ndindex(3, 6), strict=True):
        save(image(TIMES[time, index], (0, 0, index), SOPInstanceUID=f"1.2.{name}"), tmp_path / name)
    with pytest.raises(InputError, match="nothing tells their time points apart"):
        read_dicom(tmp_path)


@pytest.mark.parametrize("placed", [True, False], ids=["with positions", "with a spacing"])
@pytest.mark.parametrize(
    "mark",
    [
        lambda time: {"FrameContent": {"TemporalPositionIndex": time + 1}},
        lambda time: {"TemporalPosition": {"TemporalPositionTimeOffset": time / 10}},
        lambda time: {"RespiratorySynchronization": {"NominalPercentageOfRespiratoryPhase": 10 * time}},
        lambda time: {"UnassignedPerFrameConvertedAttributes": {"TriggerTime": time}},
        lambda time: {"SegmentIdentification": {"ReferencedSegmentNumber": time + 1}},
    ],
)
def test_marks_of_time_in_functional_groups(tmp_path, mark, placed):
    def groups(frame):
        position = {"PlanePositionVolume": {"ImagePositionVolume": [0, 0, frame // 3]}} if placed else {}
        return mark(2 - frame % 3) | position

    shared = {"PixelMeasures": {"PixelSpacing": [1, 1], "SpacingBetweenSlices": 1}}
    path = save(with_groups(TIMES[::-1].swapaxes(0, 1).reshape(18, 3, 4), shared, groups), tmp_path / "image")
    assert np.array_equal(all_frames(path), TIMES)


@pytest.mark.parametrize("described", [True, False])
def test_dimension_indices_part_shuffled_frames(tmp_path, described):
    order = np.random.default_rng(0).permutation(list(np.ndindex(3, 6))).tolist()
    dataset = enhanced(
        np.array([TIMES[time, index] for time, index in order]),
        [index for _, index in order],
        lambda frame: {"FrameContentSequence": [item(DimensionIndexValues=[n + 1 for n in order[frame][::-1]])]},
    )
    if described:
        dataset.DimensionIndexSequence = [item(DimensionIndexPointer=tag) for tag in (0x00209057, 0x20051429)]
    assert np.array_equal(all_frames(save(dataset, tmp_path / "image")), TIMES)


def test_a_concatenation_keeps_its_order(tmp_path):
    frames, heights = TIMES.reshape(18, 3, 4), list(range(6)) * 3
    for name, start, stop in ("b", 0, 8), ("a", 8, 18):
        part = enhanced(frames[start:stop], heights[start:stop], ConcatenationUID="1.2.7")
        part.ConcatenationFrameOffsetNumber = start
        save(part, tmp_path / name)
    assert np.array_equal(all_frames(tmp_path / "a"), TIMES)


SLOTS, SLICES = (np.indices((3, 6)).reshape(2, 18) + 1).tolist()


@pytest.mark.parametrize(
    "elements",
    [
        {"TimeSlotVector": SLOTS, "SliceVector": SLICES},
        {"RRIntervalVector": SLOTS, "TimeSlotVector": [1] * 18, "SliceVector": SLICES},
        {"EnergyWindowVector": SLOTS, "SliceVector": SLICES, "ImageType": None},
        {"TimeSlotVector": SLOTS},
        {"SliceVector": SLICES},
        {"NumberOfSlices": 6},
        {"NumberOfTimeSlots": 3},
    ],
    ids=lambda elements: "+".join(elements),
)
def test_gated_spect(tmp_path, elements):
    frames = TIMES.reshape(18, 3, 4)
    if len(elements) > 1:  # with both vectors, the frames may come in any order
        order = np.random.default_rng(0).permutation(18)
        frames, elements = frames[order], {key: v and np.array(v)[order].tolist() for key, v in elements.items()}
    options = {"Modality": "NM", "ImageType": ["DERIVED", "PRIMARY", "RECON GATED TOMO"], "FrameTime": 80}
    path = save(image(frames, (0, 0, 50), SpacingBetweenSlices=-4, **options | elements), tmp_path / "image")
    assert np.array_equal(all_frames(path), TIMES[:, ::-1])
    assert np.allclose(heights_of(read_dicom(path, frame=2)), np.arange(30, 51, 4))


@pytest.mark.parametrize(
    ("count", "options"),
    [(6, {}), (6, {"syntax": uid.RLELossless}), (5, {"InstanceNumber": lambda index: 7 + index})],
    ids=["new UIDs", "compressed", "some renumbered"],
)
def test_copies_count_once(tmp_path, caplog, count, options):
    write_series(tmp_path, DATA, InstanceNumber=lambda index: index)
    write_series(tmp_path / "again", DATA[:count], **{"InstanceNumber": lambda index: index} | options)
    assert np.array_equal(all_frames(tmp_path), [DATA])
    assert not caplog.text


def test_frames_repeated_within_a_file_count_once(tmp_path):
    order = [0, 1, 1, 2, 2, 3, 3, 4, 4, 5]
    assert np.array_equal(all_frames(save(enhanced(DATA[order], order), tmp_path / "image")), [DATA])


def test_a_copy_of_a_whole_multi_frame_file_counts_once(tmp_path):
    for name in "ab":
        save(enhanced(DATA, range(6)), tmp_path / name)
    assert np.array_equal(all_frames(tmp_path), [DATA])


def test_one_instance_uid_for_all_files_does_not_make_them_copies(tmp_path):
    for time, prefix in enumerate("ABC"):
        write_series(tmp_path, TIMES[time], prefix=prefix, SOPInstanceUID="1.2.5")
    assert np.array_equal(values(tmp_path, frame=2), TIMES[2])
