import numpy as np
import pytest

from quorad import container, load_model
from quorad.errors import InputError


def test_saving_again_gives_the_same_bytes(room_model, tmp_path):
    load_model(room_model).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == room_model.read_bytes()


def test_a_changed_byte_or_a_short_file_is_refused(room_model, tmp_path):
    whole, path = room_model.read_bytes(), tmp_path / "bad"
    for at in [*range(20), *np.linspace(20, len(whole) - 1, 40, dtype=int)]:
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(content)
            with pytest.raises(InputError, match=r"not a Quorad model|cut short or damaged"):
                load_model(path)


def test_a_newer_format_is_named(room_model, tmp_path, monkeypatch):
    model = load_model(room_model)
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT", 2)
        model.save(tmp_path / "new")
    with pytest.raises(InputError, match="format 2 needs a newer Quorad"):
        load_model(tmp_path / "new")
