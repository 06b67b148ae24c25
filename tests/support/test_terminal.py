import os
import subprocess
import sys
import unicodedata
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import plenovol as pv
from plenovol.cli.main import run
from plenovol.support.terminal import printable

RETITLE = "\x1b]0;title\x07\x9b2J\r"
SPELT_OUT = r"\x1b]0;title\x07\x9b2J\r"


@given(st.text(st.characters()))
def test_only_what_a_terminal_acts_on_changes(text):
    shown = printable(text + RETITLE + "µm 頭\n")
    assert shown.endswith(SPELT_OUT + "µm 頭\n") and shown.encode()
    assert {each for each in shown if unicodedata.category(each) == "Cc"} <= {"\n", "\t"}


def test_a_stored_field_and_a_mistyped_option_are_shown_as_text(command, field, capsys):
    pv.save(replace(field, method=RETITLE), "a.npz")
    status, printed = command("convert a.npz -o b.npy")
    assert status == 0 and SPELT_OUT in printed
    with pytest.raises(SystemExit):
        run(["info", "x", f"--{RETITLE}"])
    assert SPELT_OUT in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_progress_bar_draws_itself_and_lets_no_other_escape_code_through():
    script = f"""if True:
        import logging
        from plenovol.support.progress import progress
        from plenovol.support.terminal import escaped_output
        with escaped_output(), progress("[/a]", 1):
            print({RETITLE!r})
            logging.getLogger("plenovol").warning({RETITLE!r})
    """
    window, terminal = os.openpty()
    shown = b""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(window, 4096):
                shown += more
    os.close(window)
    assert b"\x1b[?25l" in shown and b"[/a]" in shown  # the bar hides the cursor
    assert shown.count(SPELT_OUT.encode()) == 2 and b"\x07" not in shown
