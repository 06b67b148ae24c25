"""Many recipes or scans, each rendered into files named after it."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from plenovol.errors import InputError
from plenovol.fields.output import Output
from plenovol.jobs.paths import with_paths
from plenovol.jobs.recipe import Recipe, recipe_of
from plenovol.jobs.recipe_file import load_recipe
from plenovol.jobs.scene_options import SourceOptions
from plenovol.support.cluster import workers
from plenovol.support.notes import collected_notes
from plenovol.support.paths import user_path

NAME = "{name}"

_VOLUME_SUFFIX = re.compile(r"(\.ome|\.seg)?\.\w+(\.gz|\.bz2)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Outcome:
    """What came of one `recipe`, or scan. `error` is None unless it failed, and `notes` are its warnings."""

    recipe: Path
    outputs: tuple[Path, ...]
    summary: str = ""
    error: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Task:
    path: Path
    recipe: Recipe
    outputs: list[Output]
    skip: bool


def render_batch(
    recipes: Sequence[str | Path],
    outputs: str | Sequence[str | Path],
    *,
    skip_existing: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> list[Outcome]:
    """Render recipe files or scans, and return what came of each. One that fails does not stop the rest.

    Args:
        recipes: .toml files, folders of them, volume files, or patterns such as "cases/{name}/ct.nii.gz".
        outputs: Names such as "out/{name}.png", in which {name} stands for each job's own.
        skip_existing: Leave out the jobs whose outputs all exist.
        scheduler: The address of a Dask cluster to render them on.
        options: Any of those of `render`, which replace the recipes' own. Their paths may hold {name} too.
    """
    return list(run_batch(recipes, outputs, options, skip_existing, scheduler))


def run_batch(
    recipes: Sequence[str | Path],
    outputs: str | Sequence[str | Path],
    options: Mapping[str, Any],
    skip_existing: bool,
    scheduler: str | None,
) -> Iterator[Outcome]:
    """As `render_batch`, with each outcome as soon as it is known."""
    patterns = [str(pattern) for pattern in ([outputs] if isinstance(outputs, str | Path) else outputs)]
    for pattern in patterns:
        if NAME not in pattern:
            raise InputError(f"the output {pattern} needs {NAME} in it, as in out/{NAME}.png")
    items = [recipes] if isinstance(recipes, str | Path) else recipes
    jobs = (job for item in items for job in _named_jobs(user_path(item)))
    tasks = [_plan(path, name, patterns, options, skip_existing) for path, name in jobs]
    # A pattern such as {name}.nii also finds the labels that lie beside each scan.
    companions = {source.volume for task in tasks for source in task.recipe.sources[1:] if _is_anothers(source, task)}
    tasks = [task for task in tasks if _is_recipe(task.path) or task.recipe.volume not in companions]
    _check_apart(tasks)
    with workers(scheduler) as run_each:
        yield from run_each(_render, tasks)


def _named_jobs(item: Path) -> list[tuple[Path, str]]:
    """Each recipe or scan that `item` stands for, with its name."""
    if NAME in str(item):
        pattern = re.compile(re.escape(str(item)).replace(re.escape(NAME), "(.+)", 1).replace(re.escape(NAME), r"\1"))
        paths = sorted(glob.glob(glob.escape(str(item)).replace(NAME, "*")))  # noqa: PTH207 - it may be absolute
        if found := [(Path(path), match[1]) for path in paths if (match := pattern.fullmatch(path))]:
            return found
        raise InputError(f"nothing matches {item}")
    if not item.is_dir():
        return [(item, item.stem if _is_recipe(item) else _VOLUME_SUFFIX.sub("", item.name))]
    if inside := sorted(filter(_is_recipe, item.glob("[!.]*"))):
        return [(path, path.stem) for path in inside]
    raise InputError(f"the folder {item} holds no recipes (.toml): for scans, give a pattern such as {item / NAME}")


def _is_recipe(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _is_anothers(source: SourceOptions, task: _Task) -> bool:
    return isinstance(source.volume, Path) and source.volume != task.recipe.volume and not _is_recipe(task.path)


def _plan(path: Path, name: str, patterns: Sequence[str], options: Mapping[str, Any], skip_existing: bool) -> _Task:
    """Paths are made absolute, as a worker has a current folder of its own."""

    def named(pattern: str | Path) -> Path:
        return user_path(str(pattern).replace(NAME, name)).absolute()

    saved = load_recipe(path.absolute()) if _is_recipe(path) else None
    try:
        recipe = with_paths(recipe_of(saved or path, **options), named)
        waiting = saved.output.given().keys() - options.keys() if saved else ()  # for an output that can use them
        outputs = recipe.plan(list(map(named, patterns)), [path], optional=waiting)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return _Task(path, recipe, outputs, skip_existing and all(output.path.exists() for output in outputs))


def _check_apart(tasks: Sequence[_Task]) -> None:
    """No recipe may write what another writes or reads."""
    inputs = [Path(source).resolve() for task in tasks for source in (task.path, *task.recipe.inputs)]
    read = {*inputs, *(folder for source in inputs for folder in source.parents)}
    written: dict[Path, Path] = {}
    for task in tasks:
        for output in task.outputs:
            if (target := output.path.resolve()) in read:
                raise output.refuse("that would overwrite another recipe's input; choose another name")
            if target in written:
                raise output.refuse(f"both {written[target]} and {task.path} would write it; rename one")
            written[target] = task.path


def _render(task: _Task) -> Outcome:
    from plenovol.jobs.job import Job

    outcome = Outcome(task.path, tuple(output.path for output in task.outputs), "already there")
    if task.skip:
        return outcome
    with collected_notes() as notes:  # a worker's log is not where the user is looking
        try:
            outcome = replace(outcome, summary=Job(task.recipe).write(task.outputs))
        except (InputError, OSError, MemoryError) as error:
            outcome = Outcome(task.path, (), error=" ".join(str(error).split()) or "out of memory")
        return replace(outcome, notes=tuple(notes))
