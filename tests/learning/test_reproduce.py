import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import plenovol as pv
from plenovol.cli.main import run
from plenovol.learning import trainer
from plenovol.learning.datasets.store import open_dataset
from plenovol.learning.reproduction import networks, scoring, unseen
from plenovol.learning.reproduction.budgets import BUDGETS
from plenovol.learning.reproduction.study import Study, reproduce
from plenovol.learning.reproduction.subjects import find_subjects

EXPERIMENTS = ["table1", "figure2", "figure6", "table2", "figure5", "timing"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "write_curves", lambda *_: None)
        return reproduce(tmp_path_factory.mktemp("study"), EXPERIMENTS, budget="tiny", threads=1)


def test_the_report_has_every_experiment_with_its_budget_and_figure(report):
    text = report.read_text("utf-8")
    titles = re.findall(r"^## ([^:]+)", text, re.MULTILINE)
    assert titles == ["Table 1", "Figure 2", "Figure 6", "Table 2", "Figure 5", "Section 5.4"]
    assert text.count("Budget: ") == 5
    assert not re.search(r"\bnan\b", text)
    assert [Image.open(report.parent / name).width > 500 for name in re.findall(r"\]\((.+)\)", text)] == [True] * 3


def test_table_1_agrees_with_render_and_evaluate(report):
    dataset, (subject,) = open_dataset(report.parent / "data"), find_subjects("heart", None, None)
    scores = []
    for item in dataset.split("train") + dataset.split("validation"):
        if not item.record.clipped:
            scene = subject.scene("seen")
            scene = pv.Scene(scene.volume, scene.transfer, scene.lighting, scene.background, item.record.clip_planes)
            warp = pv.Warp("OneDepth", mapping="backward", spread=False, far=item.record.far)
            field, truth = pv.Renderer(scene).render(item.rig, "warp", warp=warp), item.field()
            scores.append(pv.evaluate(field, truth, convention="paper", metrics="psnr").mean("psnr"))
    reported = re.search(r"\| OneDepth \| 34.63 / 0.907 \| ([\d.]+)", report.read_text("utf-8"))
    assert float(reported[1]) == pytest.approx(np.mean(scores), abs=0.02)


def test_resuming_repeats_only_what_is_missing(report, monkeypatch):
    before, scored, score_field = report.read_bytes(), [], scoring.score_field
    monkeypatch.setattr(scoring, "score_field", lambda *given: scored.append(1) or score_field(*given))
    monkeypatch.setattr(trainer, "train", None)
    next((report.parent / "results").glob("*-angular-edsr-paper.json")).unlink()
    reproduce(report.parent, ["table1", "table2", "figure6"], budget="tiny", threads=1)
    assert (report.read_bytes(), len(scored)) == (before, 1)


@pytest.fixture
def study_of_two_regimes(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "write_curves", lambda *_: None)
    (heart,), heads = find_subjects("heart", None, None), find_subjects("head", None, None)
    return Study(tmp_path, replace(BUDGETS["tiny"], regimes=("modern", "paper")), heart, heads, threads=1)


def test_figure_6_takes_a_gain_for_chance_unless_the_light_fields_agree(study_of_two_regimes, monkeypatch):
    def scores(outermost=(0, 0), innermost=0):
        values = np.full((2, 8, 8, 2), 30.0)
        values[:, 0, :, 0] = values[:, :, 0, 0] = 30 + np.array(outermost)[:, None]
        values[:, 3:6, 3:6, 0] += innermost
        return scoring.Scores(values)

    regimes = {"modern": scores((0.4, 0.6), -0.04), "paper": scores((-0.5, 1.5), -1)}
    monkeypatch.setattr(networks, "warp_scores", lambda *_: scores())
    monkeypatch.setattr(networks, "network_scores", lambda *given: regimes[given[-1]])
    text = networks.figure6(study_of_two_regimes)
    assert re.findall(r"PSNR \|.*\| (.+) \|$", text, re.MULTILINE) == ["+0.50 ± 0.10", "+0.50 ± 1.00"]
    assert re.findall(r"\*\*Holds\*\*: (.+)\.", text) == [
        "the outermost views gain (modern regime)",
        "the innermost views lose (paper regime)",
    ]


def test_table_2_scores_each_regimes_own_network(study_of_two_regimes):
    gains = re.findall(r"TF, \w+ \| (\w+) \|.*\| (\S+) \|$", unseen.table2(study_of_two_regimes), re.MULTILINE)
    # After two steps, a residual that began at zero is still small, and the paper's random one still ruins the views.
    assert [(regime, float(gain) > -3) for regime, gain in gains] == [("modern", True), ("paper", False)] * 3


def test_a_users_pvm_file_takes_the_hearts_place(volume, tmp_path, monkeypatch):
    levels = np.interp(volume.data, volume.value_range, (0, 255)).astype(np.uint8)
    header = "PVM2\n{} {} {}\n0.78 0.78 0.8\n1\n".format(*levels.shape)
    (tmp_path / "Jane Doe.pvm").write_bytes(header.encode() + levels.tobytes("F"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PLENOVOL_DATA", raising=False)
    assert run(["reproduce", "table1", "--budget", "tiny", "--heart", "Jane Doe.pvm"]) == 0
    text = (tmp_path / "reproduction" / "report.md").read_text("utf-8")
    assert "Heart: the given heart" in text
    assert "Jane" not in text
    record = open_dataset(tmp_path / "reproduction" / "data").split("train")[0].record
    assert record.transfer[4][0] == pytest.approx(0.3174 * 255)
    assert (record.rig.parallel, record.rig.camera.fov) == (True, 60)


def test_a_folder_is_never_mixed_or_taken_over(report, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(pv.InputError, match="is not a study"):
        reproduce(tmp_path, ["table1"], budget="tiny")
    with pytest.raises(pv.InputError, match="another budget"):
        reproduce(report.parent, ["table1"], budget="small")
    with pytest.raises(pv.InputError, match="unknown experiment"):
        reproduce(tmp_path / "new", ["table3"])
    with pytest.raises(pv.InputError, match="name another volume with --heart"):
        reproduce(tmp_path / "new", ["table1"], data=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
