import click
import pytest

from quorad.errors import InputError
from quorad.service import Amount, service_options


@click.command()
@click.option("--speed", type=Amount())
@click.option("--swap-iq", is_flag=True)
@service_options
def command(**values):
    return values


def run(tmp_path, text, *arguments):
    path = tmp_path / "edge.toml"
    path.write_text(text)
    return command.main(["--config", str(path), *arguments], standalone_mode=False)


def test_the_file_gives_options_and_the_command_line_overrides_them(tmp_path):
    text = 'model = "m.quorad"\nsite = "lab"\nspeed = 2\nswap-iq = true\nbroker = "mqtt://a"'
    values = run(tmp_path, text, "--broker", "mqtt://b")
    assert values["model_path"] == tmp_path / "m.quorad"
    assert values["topics"].decision == "quorad/lab/decision"
    assert (values["speed"], values["swap_iq"], values["broker"].host) == (2, True, "b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brocker = "mqtt://a"', "edge.toml.*did you mean broker"),
        ("swap_iq = true", "did you mean swap-iq"),
        ("zzz = 1", "there are speed"),
        ("speed = nan", "edge.toml: speed: nan is not"),
        ("speed = true", "edge.toml: speed"),
        ("speed = [1]", "edge.toml: speed must be one"),
        ("speed =", "edge.toml: not valid TOML"),
        ('model = "m"\nsite = "a/b"', "site name"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, text)
