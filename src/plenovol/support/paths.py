"""Paths as users type them."""

import os
import re
from pathlib import Path

_FROM_HOME = re.compile(r"~$|~[^/\\]*[/\\]")


def user_path(path: str | os.PathLike[str], folder: Path = Path()) -> Path:
    """`path`, counted from `folder`, with a leading `~/` or `~user/` expanded.

    Any other tilde is part of a name, as in `./~scan.npy`. `Path.expanduser` raises on those.
    """
    text = os.fspath(path)
    result = folder / (os.path.expanduser(text) if _FROM_HOME.match(text) else text)  # noqa: PTH111
    # Path drops the dot of ./~/scan.npy, which a second call would then take for the home folder.
    return result.absolute() if _FROM_HOME.match(str(result)) else result
