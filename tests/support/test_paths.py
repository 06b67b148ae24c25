from pathlib import Path

import pytest

from plenovol.support.paths import user_path


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return tmp_path


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("~", "home"),
        ("~/scan.npy", "home/scan.npy"),
        ("~scan.npy", "~scan.npy"),
        ("./~scan.npy", "~scan.npy"),
        ("./~root", "~root"),
        ("./~/scan.npy", "~/scan.npy"),
        ("./~no such user/scan.npy", "~no such user/scan.npy"),
        ("scans/~/scan.npy", "scans/~/scan.npy"),
    ],
)
def test_only_a_leading_home_folder_is_expanded_however_often_it_is_asked(here, typed, meant):
    assert user_path(typed).absolute() == user_path(user_path(typed)).absolute() == here / meant


def test_a_path_may_count_from_a_folder(here):
    assert user_path("~scan.npy", Path("jobs")) == Path("jobs/~scan.npy")
    assert user_path("~/scan.npy", Path("jobs")) == here / "home/scan.npy"
