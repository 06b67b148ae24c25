import traceback
import zlib

import numpy as np
import pytest

import plenovol as pv
from plenovol.errors import Cancelled
from plenovol.fields.formats import numpy_files
from plenovol.support.reading import reading


@pytest.mark.parametrize("kind", [TypeError, AttributeError, KeyError, ZeroDivisionError, RuntimeError])
def test_a_bug_in_a_reader_is_named_and_chained_and_not_called_damage(kind, tmp_path, monkeypatch):
    def broken(_):
        raise kind("the real cause")

    np.save(tmp_path / "a.npy", np.zeros((1, 1, 2, 2, 3), np.uint8))
    monkeypatch.setattr(numpy_files, "as_views", broken)
    with pytest.raises(pv.InputError, match=rf"unexpected {kind.__name__} .*real cause.* test_reading.py:\d") as caught:
        pv.load_light_field(tmp_path / "a.npy")
    assert isinstance(caught.value.__cause__, kind) and "damaged" not in str(caught.value)


def test_a_librarys_refusal_is_damage_and_nesting_keeps_the_cause():
    with (
        pytest.raises(pv.InputError, match="cannot read a: cannot read b: it is cut off") as caught,
        reading("a"),
        reading("b"),
    ):
        zlib.decompress(b"not deflate")
    assert isinstance(caught.value.__cause__, zlib.error)


def test_a_private_files_details_stay_out_of_the_message_and_the_traceback():
    name = "Roe^Jane"
    with pytest.raises(pv.InputError, match="unexpected KeyError at") as caught, reading("scan", private=True):
        raise KeyError(name)
    assert name not in "".join(traceback.format_exception(caught.value))
    assert isinstance(caught.value.__context__, KeyError)


def test_cancelling_is_not_a_failure_to_read():
    with pytest.raises(Cancelled), reading("a"):
        raise Cancelled
