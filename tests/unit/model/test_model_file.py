import numpy as np
import pytest

from quorad import load_model
from quorad.errors import InputError
from quorad.model import container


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


def test_a_newer_format_is_named(room_model, tmp_path):
    container.write_container(tmp_path / "new", *container.read_container(room_model), 3)
    with pytest.raises(InputError, match="format 3 needs a newer Quorad"):
        load_model(tmp_path / "new")


def rename_radar(fields, arrays):
    radar = fields["radars"][0]
    arrays["block/a/#"] = arrays.pop(f"block/{radar['name']}")
    radar["name"] = "a/#"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f, a: a.update({"rule/weights": np.ones(2)}), r"weights .* shape \(3,\)"),
        (lambda f, a: a.update({"rule/quorums": np.ones(3)}), "quorums"),
        (lambda f, a: a.update({"rule/floors": np.zeros(3)}), "floors must be positive"),
        (lambda f, a: a.update({"unquantised_rule/weights": np.full(3, np.nan)}), "finite"),
        (lambda f, a: f["rule"].update(overlap="x"), "overlap is not a number"),
        (lambda f, a: f.update(radars=f["radars"] * 22), "66 radars"),
        (lambda f, a: f.update(radars=[]), "0 radars"),
        (lambda f, a: f["classes"].pop(), "names 5 classes, but .* votes on 6"),
        (lambda f, a: f.update(classes=["a"] * 6), "named twice"),
        (lambda f, a: f.update(classes=["\x1b[2J", *"bcdef"]), "control character"),
        (lambda f, a: f.update(classes=list(range(6))), "not a usable model"),
        (lambda f, a: f.update(strategy="vectors"), "rule is not one for vectors"),
        (lambda f, a: f.update(tolerance=None), "tolerance"),
        (lambda f, a: f.update(training=[]), "not a usable model"),
        (lambda f, a: f["radars"][0].update(carrier="high"), "carrier"),
        (lambda f, a: f.pop("rule"), "lacks 'rule'"),
        (rename_radar, "radar name 'a/#'"),
    ],
)
def test_nonsense_under_a_valid_checksum_is_refused(room_model, tmp_path, spoil, cause):
    fields, arrays = container.read_container(room_model)
    spoil(fields, arrays)
    container.write_container(tmp_path / "bad", fields, arrays)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / "bad")
