"""Many recipes, each rendered into files named after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from plenovol.errors import InputError
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Output
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.recipe_file import load_recipe
from plenovol.jobs.values import output_table
from plenovol.support.cluster import workers
from plenovol.support.notes import collected_notes
from plenovol.support.paths import user_path

NAME = "{name}"


@dataclass(frozen=True)
class Outcome:
    """What came of one recipe. `error` is None unless it failed, and `notes` are the warnings that it gave."""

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
    """Render recipe files, and return what came of each. One that fails does not stop the rest.

    Args:
        recipes: .toml files, or folders of them.
        outputs: Names such as "out/{name}.png", in which {name} stands for each recipe's own.
        skip_existing: Leave out the recipes whose outputs all exist.
        scheduler: The address of a Dask cluster to render them on.
        options: Output options, such as `fps`, which replace the recipes' own.
    """
    return list(run_batch(recipes, outputs, output_table(options), skip_existing, scheduler))


def run_batch(
    recipes: Sequence[str | Path],
    outputs: str | Sequence[str | Path],
    options: OutputOptions,
    skip_existing: bool,
    scheduler: str | None,
) -> Iterator[Outcome]:
    """As `render_batch`, with each outcome as soon as it is known."""
    patterns = [str(pattern) for pattern in ([outputs] if isinstance(outputs, str | Path) else outputs)]
    for pattern in patterns:
        if NAME not in pattern:
            raise InputError(f"the output {pattern} needs {NAME} in it, as in out/{NAME}.png")
    tasks = [_plan(path, patterns, options, skip_existing) for path in _recipe_files(recipes)]
    _check_apart(tasks)
    with workers(scheduler) as run_each:
        yield from run_each(_render, tasks)


def _recipe_files(recipes: Sequence[str | Path]) -> Iterator[Path]:
    """A folder stands for the recipes in it."""
    for path in (user_path(name) for name in ([recipes] if isinstance(recipes, str | Path) else recipes)):
        if not path.is_dir():
            yield path
        elif inside := sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".toml"):
            yield from inside
        else:
            raise InputError(f"the folder {path} holds no recipes (.toml)")


def _plan(path: Path, patterns: Sequence[str], options: OutputOptions, skip_existing: bool) -> _Task:
    """Paths are made absolute, as a worker has a current folder of its own."""
    recipe = load_recipe(path.absolute())
    saved = recipe.output.given()
    names = [user_path(pattern.replace(NAME, path.stem)).absolute() for pattern in patterns]
    try:
        recipe = recipe.changed(**options.given()).with_absolute_paths()
        outputs = recipe.plan(names, [path], optional=saved.keys() - options.given().keys())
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
