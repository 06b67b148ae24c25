"""A run's whole state, as plain arrays and JSON in an .npz file: reading one runs no code."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch

from plenovol.errors import InputError
from plenovol.fields.formats.numpy_files import read_member
from plenovol.learning.task import Tensors
from plenovol.support.atomic import replacing

VERSION = 1


@dataclass
class Record:
    """How far a run has come. `curves` has a row for each validation; `sums` gathers the next row's losses."""

    identity: dict[str, Any]
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_loss: float = math.inf
    curves: list[dict[str, float]] = field(default_factory=list)
    sums: dict[str, float] = field(default_factory=dict)


def weight_names(path: Path) -> list[str]:
    """Those in the checkpoint `path`. There are none if it is absent, or damaged, which `State.restore` reports."""
    try:
        with ZipFile(path) as archive:
            members = [member.removesuffix(".npy").partition("/") for member in archive.namelist()]
    except (BadZipFile, OSError, ValueError, RuntimeError):
        return []
    return [name for group, _, name in members if group == "weights"]


@dataclass
class State:
    record: Record
    module: torch.nn.Module
    optimiser: torch.optim.Optimizer
    best: Tensors = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write the checkpoint `path`, whole or not at all."""
        groups = {"weights": self.module.state_dict(), "best": self.best}
        groups |= {f"optimiser{index}": moments for index, moments in self.optimiser.state_dict()["state"].items()}
        arrays: dict[str, Any] = {
            f"{group}/{name}": tensor.cpu().numpy()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }
        text = json.dumps({"version": VERSION, **vars(self.record)})
        with replacing(path) as scratch:
            np.savez(scratch, record=np.frombuffer(text.encode(), np.uint8), **arrays)

    def restore(self, path: Path) -> None:
        """Go on from `path`, which must be of a run with the same identity."""
        try:
            with ZipFile(path) as archive:
                self.record = self._matching(json.loads(read_member(archive, "record.npy").tobytes()), path)
                groups: dict[str, Tensors] = {}
                for member in set(archive.namelist()) - {"record.npy"}:
                    group, name = member.removesuffix(".npy").split("/", 1)
                    groups.setdefault(group, {})[name] = torch.tensor(read_member(archive, member))
            self.best = groups.pop("best")
            self.module.load_state_dict(groups.pop("weights"))
            moments = {int(group.removeprefix("optimiser")): tensors for group, tensors in groups.items()}
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        except InputError:
            raise
        except (BadZipFile, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"the checkpoint {path} is damaged: delete it to start again") from error

    def _matching(self, saved: dict[str, Any], path: Path) -> Record:
        if (version := saved.pop("version")) > VERSION:
            raise InputError(f"{path} is a checkpoint of version {version}; this plenovol reads {VERSION}: upgrade it")
        for name, wanted in self.record.identity.items():
            if (found := saved["identity"].get(name, wanted)) != wanted:
                raise InputError(
                    f"{path} is from a run with {name} {found!r}, not {wanted!r}: "
                    "repeat that run's options to resume it, or choose another output"
                )
        return Record(**saved)
