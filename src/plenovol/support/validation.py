"""What pydantic found wrong, in a line."""

from pydantic import ValidationError


def first_problem(error: ValidationError) -> str:
    """One line for pydantic's `error`. A misspelt key comes first, since it explains a missing one."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = "".join(
        f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"] if part != ""
    ).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"unknown key {place!r}"
    if problem["type"] == "model_type":
        return f"{place} must be a table"
    return f"{place}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
