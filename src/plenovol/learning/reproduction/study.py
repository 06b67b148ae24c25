"""A folder of data sets, models and results, in which nothing is done twice."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plenovol.errors import InputError
from plenovol.learning.datasets.design import Split
from plenovol.learning.datasets.make import make_dataset
from plenovol.learning.datasets.sources import digest
from plenovol.learning.datasets.store import Dataset, Item
from plenovol.learning.registry import require_training_extra
from plenovol.learning.reproduction import EXPERIMENTS
from plenovol.learning.reproduction.budgets import BUDGETS, Budget
from plenovol.learning.reproduction.subjects import BACKGROUND, Subject, find_subjects
from plenovol.learning.settings import TrainingDevice
from plenovol.looks.formats.native import save_look
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.models import Model, load_model
from plenovol.support import checks
from plenovol.support.atomic import check_writable, replacing
from plenovol.support.hdf5 import require_h5py

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1
_PARTS = ("models", "results")
_NEED_NO_TRAINING = {"table1", "figure2"}


class Study:
    """A `folder` in which experiments run at one `budget`.

    `heart` is the volume that networks train on, and `heads` are those that they never see.
    `data`, `device`, `threads` and `report` are as for `reproduce`.
    """

    def __init__(
        self,
        folder: Path,
        budget: Budget,
        heart: Subject,
        heads: Sequence[Subject],
        *,
        data: Path | None = None,
        device: TrainingDevice = "cpu",
        threads: int | None = None,
        report: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.folder, self.budget, self.heart, self.heads, self.data = folder, budget, heart, heads, data
        self.device, self.threads, self.report = device, threads, report
        self.backend = CpuBackend(threads)
        self._claim_folder()

    @cached_property
    def dataset(self) -> Dataset:
        """The heart, with the seen transfer function and the paper's cameras."""
        budget, look = self.budget, self.folder / "results" / "look.toml"
        self.report(f"rendering the light fields of {self.heart.name}, unless they exist")
        save_look(self.heart.look("seen"), look)
        return make_dataset(
            self.folder / "data", [self.heart.volume], looks=[look], threads=self.threads,
            train=budget.train, validation=budget.validation, test=budget.test,
            rig="paper", size=(budget.size, budget.size), background=BACKGROUND,
        )  # fmt: skip

    @property
    def scored_split(self) -> Split:
        """Where networks are scored: on the test split or, as in the paper, on the one that chose the checkpoint."""
        return "test" if self.budget.test else "validation"

    @property
    def scored(self) -> list[Item]:
        return self.dataset.split(self.scored_split)

    def model(self, network: str, regime: str) -> Model:
        """`network`, trained under `regime` at the budget."""
        settings: dict[str, Any] = {**self.budget.training, **self.budget.networks.get(network, {})}
        return self.trained(f"{network}-{regime}", network, regime=regime, **settings)

    def trained(self, name: str, network: str, data: Path | None = None, **options: Any) -> Model:
        """The model `name`, after whatever of `train(network, data, **options)` remains to be done."""
        from plenovol.learning.trainer import train

        path = self.folder / "models" / f"{name}.onnx"
        if not path.exists():  # a run that is cut short writes only its checkpoint
            data = data or self.dataset.folder
            self.report(f"training {name}")
            train(network, data, path, device=self.device, threads=self.threads, report=self.report, **options)
        return load_model(path, self.threads)

    def remember(self, name: str, measure: Callable[[], Any]) -> Any:
        """What `measure` returns, as JSON would have it. It is stored under `name`, and never measured again."""
        path = self.folder / "results" / f"{name}.json"
        if not path.exists():
            _write(path, json.dumps(measure()))
        return _read(path)

    def figure(self, name: str, figure: "Figure", caption: str) -> str:
        """Save `figure` beside the report as `name`, and return the Markdown that shows it with `caption`."""
        with replacing(self.folder / name) as scratch:
            figure.savefig(scratch, dpi=100)
        return f"![{caption}]({name})"

    def _claim_folder(self) -> None:
        path = self.folder / "study.json"
        volumes = [digest(subject.volume) for subject in (self.heart, *self.heads)]
        budget = {name: value for name, value in asdict(self.budget).items() if (name, value) != ("test", 0)}
        wanted = json.loads(json.dumps({"version": VERSION, "budget": budget, "volumes": volumes}))
        if path.exists():
            found = _read(path)
            if not isinstance(found, dict) or not isinstance(version := found.get("version"), int):
                raise InputError(f"{path} is not one of ours: choose another folder")
            if version > VERSION:
                raise InputError(f"{self.folder} is a version {version} study; this plenovol reads {VERSION}: upgrade")
            for name, other in (("budget", "another budget"), ("volumes", "other volumes")):
                if found.get(name) != wanted[name]:
                    raise InputError(f"{self.folder} holds a study of {other}: choose a new folder")
        elif self.folder.exists() and not (self.folder.is_dir() and not any(self.folder.iterdir())):
            raise InputError(f"{self.folder} exists and is not a study: choose a new or empty folder")
        else:
            self.folder.mkdir(exist_ok=True)
            _write(path, json.dumps(wanted, indent=1))
        for part in _PARTS:
            (self.folder / part).mkdir(exist_ok=True)


def reproduce(
    folder: str | Path,
    experiments: Sequence[str] = (),
    *,
    budget: str = "small",
    data: Path | None = None,
    heart: Path | None = None,
    head: Path | None = None,
    device: TrainingDevice = "cpu",
    threads: int | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> Path:
    """Repeat the papers' experiments, and return the path of the report. The same call resumes.

    Args:
        folder: Where the data sets, models and report.md go.
        experiments: Keys of `EXPERIMENTS`: by default, all.
        budget: "tiny", "small", "medium" or "paper".
        data: A folder with scans in volumes/ and light fields in photos/. With none, volumes are generated.
        heart: The volume to train on, in place of the one in `data`.
        head: The volume that is never trained on, likewise.
        device: Where PyTorch trains. Rendering is on the CPU.
        threads: CPU threads: by default, one for each core.
        report: Is given each line of progress.
    """
    folder, experiments = Path(folder), experiments or list(EXPERIMENTS)
    checks.choice("budget", budget, BUDGETS)
    for name in experiments:
        checks.choice("experiment", name, EXPERIMENTS)
    if threads is not None:
        checks.count("threads", threads, 1024)
    if set(experiments) - _NEED_NO_TRAINING:
        require_training_extra()
    require_h5py()
    check_writable(folder)
    (subject,), heads = find_subjects("heart", heart, data), find_subjects("head", head, data)
    study = Study(folder, BUDGETS[budget], subject, heads, data=data, device=device, threads=threads, report=report)

    introduction = (
        f"# Reproduction at the {budget} budget\n\n"
        f"Heart: {subject.name}. Head: {' and '.join(each.name for each in heads)}. Scores are PSNR in dB / SSIM.\n"
    )
    sections = {name: folder / "results" / f"{name}.md" for name in EXPERIMENTS}
    for name in experiments:
        module, function = EXPERIMENTS[name].split(":")
        text = getattr(import_module(f"plenovol.learning.reproduction.{module}"), function)(study)
        report(f"\n{text}")
        _write(sections[name], text)
        finished = [path.read_text("utf-8") for path in sections.values() if path.exists()]
        _write(folder / "report.md", "\n".join([introduction, *finished]))
    return folder / "report.md"


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged: delete it, and run this again") from None
