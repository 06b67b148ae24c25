"""`plenovol view` as a process: what other users can see of it, and what it leaves behind."""

import hmac
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
import pytest
from display_props import scan_file
from patience import PATIENCE
from viewer_client import Tab, connected, get

# The command, with a Looking Glass that is always there. A test run in the background starts with signals ignored.
COMMAND = """
import signal, sys
from unittest.mock import Mock

import plenovol as pv
from plenovol.cli.main import main
from plenovol.viewer import casting

casting.Bridge = lambda port: Mock(device=lambda: Mock(display=pv.Display(3, 2, (90, 80), 0.75)))
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, getattr(signal, sys.argv.pop(1)))
main()
"""


@contextmanager
def running(tmp_path, *words, on_hangup="SIG_DFL", **environment):
    """Yields the process, its address and its folder for temporary files. Its browser prints what it is given."""
    (temporary := tmp_path / "temporary").mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, on_hangup, "view", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary), "BROWSER": "echo %s", **environment},
    ) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0], temporary
        finally:
            process.kill()


@pytest.mark.parametrize("snap", [False, True])
def test_the_browser_is_given_a_private_file_and_not_the_token(tmp_path, snap):
    (tmp_path / ("snap" if snap else "other")).mkdir()
    with running(tmp_path, HOME=str(tmp_path)) as (process, address, temporary):
        argument = process.stdout.readline().strip()
        redirect = Path(unquote(urlsplit(argument).path))
        assert address.split("token=")[1] not in argument and address in redirect.read_text()
        assert redirect.parents[1] == (tmp_path if snap else temporary)
        assert redirect.parent.stat().st_mode & 0o077 == 0

        assert get(address).status == 200
        assert {found.laddr.ip for found in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0 and not redirect.parent.exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_ends_it_quietly_once_its_export_is_written_and_leaves_no_cast_quilt(tmp_path, name):
    with (
        running(tmp_path, scan_file(tmp_path), "--no-browser", "--save-to", tmp_path) as (process, address, temporary),
        connected(address) as socket,
    ):
        tab = Tab(socket)
        assert tab.ask("cast")["type"] == "cast"
        assert list(temporary.rglob("*.png"))
        tab.send("save", settings=tab.settings, name="gif")
        tab.ask("side", name="left")  # By its answer, the save has arrived.
        process.send_signal(getattr(signal, name))
        _, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0 and "Traceback" not in errors
        assert [path.name for path in tmp_path.glob("*plenovol-*")] == ["plenovol-001.gif"]
        assert not list(temporary.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_outlives_its_terminal_under_nohup(tmp_path):
    with running(tmp_path, scan_file(tmp_path), "--no-browser", on_hangup="SIG_IGN") as (process, address, _):
        assert get(address).status == 200
        ignored = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        assert int(ignored, 16) >> (signal.SIGHUP - 1) & 1


def test_a_second_run_has_the_same_port_and_a_token_that_an_old_tab_can_work_out(tmp_path):
    addresses, keys = [], []
    while len(keys) < 2:
        with running(tmp_path, scan_file(tmp_path), "--no-browser") as (_, address, _):
            addresses.append(urlsplit(address))
            keys.append(re.search(r'data-key="(\w+)"', get(address).text)[1])
            token = hmac.digest(keys[0].encode(), get(address, "/run").text.encode(), "sha256").hex()
            assert addresses[-1].query == f"token={token}"
    assert addresses[0].port == addresses[1].port and addresses[0].query != addresses[1].query
    assert (tmp_path / "plenovol/viewer-secret").stat().st_mode & 0o077 == 0
