"""Whatever is wrong with the cache, a kernel compiles again and gives the right answer."""

import errno
import logging
import os
import subprocess
import sys
from importlib import import_module, reload
from pathlib import Path

import numba
import pytest

from plenovol.kernels import cache

SOURCE = "from plenovol.kernels.compile import kernel\n\n@kernel\ndef double(x):\n    return x + x\n"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes the kernel anew, as another run would, with its cache in tmp_path."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    cache._warn_not_kept.cache_clear()
    yield lambda: reload(import_module("doubling")).double
    del sys.modules["doubling"]


def compiled_now(function):
    assert function(21) == 42 and function(0.25) == 0.5
    return len(function.stats.cache_misses)


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: b"",
        lambda own, _: own[: len(own) // 2],
        lambda own, _: own[:1500] + bytes(500) + own[2000:],
        lambda _, other: other,
    ],
    ids=["empty", "truncated", "zeroed by a power cut", "another signature's"],
)
def test_a_damaged_file_is_replaced(fresh, tmp_path, damage):
    assert compiled_now(fresh()) == 2 and compiled_now(fresh()) == 0
    first, second = tmp_path.glob("cache/*/*")
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    assert compiled_now(fresh()) == 1 and compiled_now(fresh()) == 0


def test_an_edit_that_changes_only_a_constant_is_noticed(fresh, tmp_path):
    for factor in (3, 400):
        (tmp_path / "doubling.py").write_text(SOURCE.replace("x + x", f"{factor} * x"))
        assert fresh()(1) == factor


def test_a_full_disk_gives_one_note_and_leaves_no_part_of_a_file(fresh, tmp_path, monkeypatch, caplog):
    def full(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with caplog.at_level(logging.WARNING):
        assert compiled_now(fresh()) == 2
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1 and not list(tmp_path.glob("cache/*/*"))


def test_no_writable_folder_anywhere(tmp_path):
    """Permissions do not stop root, but nobody can make a folder inside a file."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    (blocked := tmp_path / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, "-c", "from doubling import double; print(double(21))"]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | homes, capture_output=True, text=True)
    assert run.stdout == "42\n" and "set NUMBA_CACHE_DIR" in run.stderr
