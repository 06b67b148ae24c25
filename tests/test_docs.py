"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import dicom_files
import numpy as np
import pytest

from plenovol.cli.main import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    fenced = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [text for marked, text in fenced if marked == language]


@pytest.mark.parametrize("page", ["README.md", "docs/rendering.md"])
def test_python_examples_run(page, tmp_path, monkeypatch):
    z, y, x = np.mgrid[-1:1:24j, -1:1:40j, -1:1:40j]
    blobs = np.exp(-6 * (x**2 + y**2 + z**2)) + np.exp(-30 * ((x - 0.5) ** 2 + (y + 0.4) ** 2 + z**2))
    dicom_files.write_series(tmp_path / "scan", (900 * blobs).astype(np.int16))
    monkeypatch.chdir(tmp_path)
    examples, names = blocks(ROOT / page, "python"), {}
    for example in examples:
        exec(example, names)
    assert names["field"].views.any()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_exist(page):
    for line in "".join(blocks(page, "") + blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.lstrip().startswith("plenovol ") and "[" not in line.partition("#")[0]:
            assert callable(build_parser().parse_args(shlex.split(line, comments=True)[1:]).run), line
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
