import os
import signal
import subprocess
import sys
import threading

import h5py
import numpy as np
import pytest
from patience import PATIENCE

import plenovol as pv
from plenovol.support.interrupts import interruptible

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")

# `info` stands for any command: it holds a partial file, says so, and waits for a line of input.
WAITING_COMMAND = """if True:
    import pathlib, signal, sys
    from plenovol.cli import info
    from plenovol.cli.main import main
    from plenovol.support.atomic import replacing

    def run(_):
        with replacing(pathlib.Path("out")) as scratch:
            scratch.touch()
            try:
                print(flush=True)
                sys.stdin.readline()
            finally:
                if sys.exception() and {repeat}:
                    signal.raise_signal(signal.SIGHUP)
                print("cleaning up", file=sys.stderr, flush=True)
                pathlib.Path("cleaned").touch()

    info.run = run
    signal.signal(signal.SIGHUP, signal.{inherited})
    main()
"""


def waiting_command(folder, inherited="SIG_DFL", repeat=False, stderr=subprocess.DEVNULL):
    script = WAITING_COMMAND.format(inherited=inherited, repeat=repeat)
    child = subprocess.Popen(
        [sys.executable, "-c", script, "info", "x"], cwd=folder, stdin=-1, stdout=-1, stderr=stderr
    )
    child.stdout.readline()
    assert len(list(folder.glob(".plenovol-*"))) == 1
    return child


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_leaves_no_partial_file(tmp_path, name):
    with waiting_command(tmp_path) as child:
        child.send_signal(getattr(signal, name))
        assert child.wait(PATIENCE) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["cleaned"]


@posix
def test_cleaning_up_survives_the_closed_terminal_and_its_second_hang_up(tmp_path):
    window, terminal = os.openpty()
    with waiting_command(tmp_path, repeat=True, stderr=terminal) as child:
        os.close(terminal)
        os.close(window)
        child.send_signal(signal.SIGHUP)
        assert child.wait(PATIENCE) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["cleaned"]


@posix
def test_under_nohup_the_command_goes_on(tmp_path):
    with waiting_command(tmp_path, inherited="SIG_IGN") as child:
        child.send_signal(signal.SIGHUP)
        child.communicate(b"\n", PATIENCE)
    assert child.returncode == 0 and (tmp_path / "out").exists()


class InterruptedFinaliser:
    def __del__(self):
        raise KeyboardInterrupt


def test_ctrl_c_in_a_finaliser_stops_work_that_would_never_end():
    previous, ended = signal.signal(signal.SIGINT, signal.default_int_handler), False
    with pytest.raises(KeyboardInterrupt), interruptible():
        InterruptedFinaliser()
        for _ in range(100 * PATIENCE):
            threading.Event().wait(0.01)
        ended = True
    signal.signal(signal.SIGINT, previous)
    assert not ended


def test_ctrl_c_while_an_item_is_written_stops_the_data_set(tmp_path, monkeypatch):
    create = h5py.Group.create_dataset

    def create_and_interrupt(*given, **named):
        monkeypatch.undo()
        InterruptedFinaliser()
        return create(*given, **named)

    monkeypatch.setattr(h5py.Group, "create_dataset", create_and_interrupt)
    volume = pv.Volume(np.random.default_rng(0).random((8, 8, 8)))
    with pytest.raises(KeyboardInterrupt):
        pv.make_dataset(tmp_path, [volume], train=2, validation=0, test=0, size=(16, 16), grid=(1, 2))
    assert not list(tmp_path.rglob("*.h5"))
