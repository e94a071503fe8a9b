import click
import pytest

from brokers import make_certificate
from quorad.errors import InputError
from quorad.service.broker_options import broker_options
from quorad.service.option_types import FILE, Amount


@click.command()
@click.option("--speed", type=Amount())
@click.option("--band", type=(float, float))
@click.option("--swap-iq", is_flag=True)
@click.option("--model", "model_path", type=FILE)
@broker_options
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


def test_a_pair_is_a_list(tmp_path):
    assert run(tmp_path, "band = [1e9, 2e9]")["band"] == (1e9, 2e9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brocker = "mqtt://a"', "edge.toml.*did you mean broker"),
        ("# a\nSwop_IQ = true", "line 2: Swop_IQ.*did you mean swap-iq"),
        ("swap-iq = true\nswap_iq = false", "line 2.*set twice"),
        ("\nspeed = 1,5\n", "line 2.*decimal point"),
        ('speed = "1,5"', "line 1: speed"),
        ("band = 1e9", "a list of 2 values"),
        ("site = \u201clab\u201d\n", "line 1.*straight quotes"),
        ("site = lab\n", "line 1.*in quotes"),
        ("site = 1.10", "line 1.*in quotes"),
        ('site = ""', "line 1.*empty"),
        ("swap iq = true\n", "line 1.*join"),
        ("swap-iq = True\n", "line 1.*lower case"),
        (r'model = "models\site.quorad"', "line 1.*backslashes"),
        (r'model = "models\new.quorad"', "line 1.*backslash"),
        (r"model = 'C:\site.quorad'", "line 1.*Windows"),
        ("[edge]\nspeed = 1", "line 1: edge.*no such setting"),
        ("zzz = 1", "there are speed"),
        ("speed = nan", "line 1: speed: nan is not"),
        ("speed = true", "line 1: speed"),
        ("speed = [1]", "line 1: speed: must be one"),
        ("speed =", "edge.toml: not valid TOML"),
        ('model = "m"\nsite = "a/b"', "site name"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, text)


def test_a_file_from_windows_gives_the_clean_result(tmp_path):
    clean = run(tmp_path, 'model = "a/m"\nsite = "lab"\nswap-iq = true\n')
    typed = run(tmp_path, "\ufeffModel = 'a\\m'\r\n  SITE='lab '\r\nswap_iq = true\r\n")
    assert typed.pop("topics").decision == clean.pop("topics").decision
    assert typed == clean


@pytest.mark.parametrize("saved", [b"s3 cret", b"s3 cret\n", b"\xef\xbb\xbfs3 cret\r\n\r\n"])
def test_a_password_file_is_read_however_an_editor_saved_it(tmp_path, saved):
    (tmp_path / "word").write_bytes(saved)
    broker = run(tmp_path, 'user = "me"\npassword-file = "word"')["broker"]
    assert (broker.user, broker.password) == ("me", "s3 cret")


def test_systemd_credentials_are_found_and_empty_ones_are_none(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "password").touch()
    assert run(tmp_path, "")["broker"].password is None
    (tmp_path / "password").write_text("secret\n")
    make_certificate(tmp_path, "me")[1].rename(tmp_path / "key")
    broker = run(tmp_path, 'broker = "mqtts://me@hub"\ncert-file = "me.crt"')["broker"]
    assert (broker.password, broker.key_file) == ("secret", tmp_path / "key")


@pytest.mark.parametrize(
    ("mode", "text", "arguments", "remedy"),
    [
        (0o600, "", ["--broker", "mqtts://me:secret@hub"], "--password-file"),
        (0o644, 'broker = "mqtts://me:secret@hub"', [], "chmod o-r"),
        (0o600, 'broker = "mqtt://me:secret@hub"', [], "--allow-plain-password"),
        (0o600, 'password = "secret"', [], "private file"),
        (0o600, 'user = "me"\npassword-file = "secret"', [], "must name a file"),
    ],
)
def test_a_password_that_would_leak_is_refused_and_not_shown(
    tmp_path, mode, text, arguments, remedy
):
    (tmp_path / "edge.toml").touch(mode)
    with pytest.raises(InputError, match=remedy) as error:
        run(tmp_path, text, *arguments)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        'broker = "mqtts://me:secret@hub"',
        'broker = "mqtt://me:secret@127.0.0.1"',
        'broker = "mqtt://me:secret@hub"\nallow-plain-password = true',
    ],
)
def test_a_private_config_may_hold_a_password(tmp_path, text):
    (tmp_path / "edge.toml").touch(0o600)
    assert run(tmp_path, text)["broker"].password == "secret"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('password-file = "a.crt"', "Give --user"),
        ('user = "me"\npassword-file = "/dev/null"', "empty"),
        ('user = "me"\npassword-file = "/dev/zero"', "too long"),
        ('ca-file = "a.crt"', "write mqtts://"),
        ('broker = "mqtts://hub"\nca-file = "a.key"', "a.key: cannot read"),
        ('broker = "mqtts://hub"\nca-file = "absent"', "absent: .*No such file"),
        ('broker = "mqtts://hub"\nkey-file = "a.key"', "needs --cert-file"),
        ('broker = "mqtts://hub"\ncert-file = "a.crt"\nkey-file = "b.key"', "key that belongs"),
    ],
)
def test_a_login_that_cannot_work_is_refused_with_the_cause(tmp_path, text, message):
    for name in "ab":
        make_certificate(tmp_path, name)
    with pytest.raises(InputError, match=message):
        run(tmp_path, text)
