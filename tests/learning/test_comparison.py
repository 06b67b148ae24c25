"""`plenovol evaluate --data`, and data sets of whole scenes."""

import csv
import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
from display_props import ball, lopsided, scan_file
from scipy import stats

import plenovol as pv
from plenovol.learning.datasets.sources import digest
from plenovol.learning.layered.moments import add_moments, moments_path
from plenovol.rendering.methods.learned import SHIPPED

SMALL = {"train": 0, "validation": 1, "test": 3, "size": (40, 32), "grid": (2, 3), "angle": (3, 3)}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return scan_file(tmp_path_factory.mktemp("scan"))


@pytest.fixture(scope="module")
def scored(tmp_path_factory, scan):
    return pv.make_dataset(tmp_path_factory.mktemp("scored"), scan, **SMALL)


def test_the_table_is_render_and_evaluate_on_each_item(scored, scan, command):
    shutil.copy(SHIPPED, "=sum.onnx")
    status, printed = command(
        f"evaluate --data {scored.folder} --methods warp,learned auto direct --model =sum.onnx rendered "
        f"--volume {scan} --json all.json --csv all.csv"
    )
    assert status == 0 and "over 3 test light fields" in printed
    rows = {row["method"]: row for row in json.loads(Path("all.json").read_text())["methods"]}
    assert [row["given"] for row in rows.values()] == ["depth", "scene", "scene", "scene", "scene", "picture"]

    volume, expected = pv.load_volume(scan), {"warp": [], "learned": [], "auto": []}
    look = pv.choose_look(volume)
    for item in scored.split("test"):
        renderer = pv.Renderer(pv.Scene(volume, look.transfer, look.lighting, clip_planes=item.record.clip_planes))
        for method, scores in expected.items():
            scores.append(pv.evaluate(renderer.render(item.rig, method), item.path, metrics="psnr").mean("psnr"))
    for method, scores in expected.items():
        gains, row = np.subtract(scores, expected["warp"]), rows[method]
        assert row["each"]["psnr"] == pytest.approx(scores) and f"{np.mean(scores):.2f} +- " in printed
        assert [row[name] for name in ("psnr", "psnr_error", "gain", "gain_error")] == pytest.approx(
            [np.mean(scores), stats.sem(scores), gains.mean(), stats.sem(gains)]
        )
    assert rows["direct"]["psnr"] == 100 and rows["=sum.onnx"]["psnr"] == rows["learned"]["psnr"]
    table = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [float(row["ssim"]) for row in table] == [row["ssim"] for row in rows.values()]
    assert table[4]["method"] == "'=sum.onnx"


def test_without_the_scan_learned_gets_one_depth_until_it_is_linked(scored, scan, tmp_path, caplog):
    folder = shutil.copytree(scored.folder, tmp_path / "set")
    alone = pv.compare(folder, ["copy", "paper-warp", "learned"], split="validation")
    assert [row["given"] for row in alone.rows()] == ["picture", "depth", "depth"] and "one depth" in caplog.text
    assert alone.rows()[2]["gain"] > 1 and alone.rows()[2]["gain_error"] is None and "+-" not in str(alone)
    (folder / "scans").mkdir()
    (folder / "scans" / scan.name).symlink_to(scan)
    assert pv.compare(folder, "learned", split="validation").rows()[0]["given"] == "scene"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--data {set} --methods auto", "name each with --volume"),
        ("--data {set} --methods auto --volume {scan} --spacing 2", "not made from this volume"),
        ("--data {set} --methods wrap", "unknown method"),
        ("--data {set} --methods", "at least one"),
        ("--data {set} --split train", "no light fields in its train split"),
        ("--data {set} --model absent.onnx", "no model file"),
        ("--data {set} --json {set}/dataset.json", "overwrite the input"),
        ("--data {set} --heat-map map.png", "--heat-map applies to two light fields"),
        ("--data {set} one.npz", "either"),
        ("one.npz", "either"),
        ("one.npz two.npz --csv table.csv", "--csv applies only to --data"),
        ("{set} {set}", "it is a data set"),
    ],
)
def test_refusals(scored, scan, command, options, cause):
    status, printed = command("evaluate " + options.format(set=scored.folder, scan=scan))
    assert status == 1 and cause in printed


def test_an_item_is_a_light_field_to_convert(scored, command):
    item = scored.split("test")[1]
    assert command(f"convert {item.path} -o item.npz")[0] == 0
    field, stored = pv.load_light_field("item.npz"), item.field()
    assert np.array_equal(field.views, stored.views) and np.array_equal(field.depth, stored.depth)
    assert (field.rig, field.method, field.psnr_against) == (item.rig, "direct", "direct")


def test_auto_as_truth_meets_the_quality_that_the_set_records(scan, tmp_path):
    options = SMALL | {"test": 0, "clipped": 0}
    (item,) = pv.make_dataset(tmp_path, scan, quality=46, **options).split("validation")
    volume, field = pv.load_volume(scan), pv.load_light_field(item.path)
    look = pv.choose_look(volume)
    truth = pv.Renderer(pv.Scene(volume, look.transfer, look.lighting)).render(item.rig, "reference")
    assert pv.evaluate(field, truth, convention="all", metrics="psnr").pooled_psnr > 45.5
    assert (field.method, field.psnr_against) == ("auto", "true") and field.estimated_psnr >= 46
    assert "truth by auto at 46 dB" in str(pv.compare(tmp_path, "copy", split="validation"))
    for quality, cause in ((50, "different quality"), (42, "greater than or equal to 46")):
        with pytest.raises(pv.InputError, match=cause):
            pv.make_dataset(tmp_path, scan, quality=quality, **options)


def test_a_data_set_shows_labels_and_overlays_and_learned_draws_them(command):
    shape = 24, 24, 24
    for name, centre, radius in (("Roe", (12, 12, 12), 4), ("labels", (5, 6, 12), 4), ("hot", (18, 18, 10), 4)):
        values = ball(shape, centre, radius)
        nibabel.Nifti1Image(np.uint8(values > 0.5) if name == "labels" else values, np.eye(4)).to_filename(
            f"{name}.nii"
        )
    layers = "--labels labels.nii --colors 1=#0000ff --overlay hot.nii:colormap=lime"
    sizes = "--train 2 --validation 0 --test 2 --size 48 --grid 3 --angle 12 12 --zoom 1 1 --clipped 0"
    assert command(f"dataset Roe.nii {layers} {sizes} -o set")[0] == 0
    dataset = pv.open_dataset("set")
    red, green, blue = np.concatenate([item.field().views for item in dataset.split("test")]).astype(int).T
    assert (blue > red + green + 50).sum() > 100 and (green > red + blue + 50).sum() > 100
    assert not any(b"Roe" in path.read_bytes() for path in Path("set").rglob("*.*"))

    status, printed = command(f"evaluate --data set --volume Roe.nii {layers} --methods copy learned direct --json -")
    copy, learned, direct = (row["psnr"] for row in json.loads(printed)["methods"])
    assert status == 0 and direct == 100 and learned > copy + 2
    assert "not made from" in command("evaluate --data set --volume Roe.nii --labels labels.nii")[1]

    Path("set/scans").mkdir()
    assert command(f"render Roe.nii {layers} --grid 1 --size 8 -o one.npy --save-recipe set/scans/scene.toml")[0] == 0
    add_moments(dataset, 1)
    assert all(moments_path(item).exists() for item in dataset.split("train"))


def test_a_scenes_digest_follows_every_part_that_shows():
    volume, transfer = pv.Volume(lopsided()), pv.TransferFunction([[0, 0, 0, 0, 0], [1, 1, 1, 1, 1]])
    labels = pv.Segmentation(pv.Volume(np.uint8(lopsided() > 0.5)))
    parts = [
        {},
        {"labels": labels},
        {"labels": labels.changed(colors={1: "red"})},
        {"overlays": [pv.Overlay(volume, transfer)]},
        {"overlays": [pv.Overlay(volume, transfer, 0.5)]},
        {"mask": volume},
    ]
    digests = [digest(pv.Scene(volume, transfer, **part)) for part in parts + parts]
    assert digests[:6] == digests[6:] and len(set(digests)) == 6
