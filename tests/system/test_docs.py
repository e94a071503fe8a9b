"""The manual against the code: its examples run, its options exist and its links resolve."""

import dataclasses
import re
import shlex
import shutil
from pathlib import Path

import click
import nbformat
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from nbclient import NotebookClient

from manual import BLOCK
from places import ROOT
from quorad import simulation
from quorad.cli import quorad
from quorad.datasets import load_dataset
from quorad.training import train
from quorad_edge.cli import command as edge
from quorad_fusion.cli import command as fusion

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"quorad": quorad, "quorad-edge": edge, "quorad-fusion": fusion}
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
LABELS = ["push", "clap"]

# The rest need a broker, a radio or root, or take long and have tests of their own.
RUN_HERE = {"simulate", "train", "evaluate", "classify", "inspect", "segment", "export", "wall"}
OUTSIDE_DATA = {"02_01.bvh", "vna.npy", "pulson.mat"}
FEW_TAKES = {"people": 2, "repeats": 2, "gestures": ",".join(LABELS)}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def all_commands(name, command):
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from all_commands(f"{name} {word}", command.get_command(context, word))


COMMANDS = dict(pair for program in PROGRAMS.items() for pair in all_commands(*program))


def command_lines(script):
    """The words of each call of a Quorad program in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        calls = [[]]
        for word in lexer:
            if word in ("|", "&", "&&", ";"):
                calls.append([])
            elif word != "sudo":
                calls[-1].append(word)
        yield from (words for words in calls if words and words[0] in PROGRAMS)


def resolve(words):
    name, *arguments = words
    while arguments and isinstance(COMMANDS[name], click.Group) and arguments[0][0] != "-":
        name += f" {arguments.pop(0)}"
    return COMMANDS[name], arguments


def check_parses(words):
    command, arguments = resolve(words)
    context = click.Context(command)
    values, extra, _ = command.make_parser(context).parse_args(arguments)
    assert not extra, words
    for parameter in command.params:
        value = values.get(parameter.name)
        if isinstance(value, str | list | tuple) and value:
            if not isinstance(parameter.type, click.Path):
                parameter.type_cast_value(context, value)
        else:
            assert not parameter.required or "--config" in words, (words, parameter.name)


def options_of(*commands):
    parameters = (parameter for command in commands for parameter in command.params)
    return {"--help", *(name for p in parameters for name in p.opts + p.secondary_opts)}


def prose(page):
    return BLOCK.sub("", page.read_text())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example_that_parses(name):
    result = CliRunner().invoke(COMMANDS[name], ["--help"])
    examples = re.search(r"Examples?:\n(.*?)\n\n", result.stdout, re.DOTALL)[1]
    lines = list(command_lines(examples))
    assert any(" ".join(words).startswith(name) for words in lines)
    for words in lines:
        check_parses(words)


@each_page
def test_commands_and_options_exist(page):
    for language, script in BLOCK.findall(page.read_text()):
        for words in command_lines(script) if language == "sh" else ():
            check_parses(words)
    for words in map(str.split, re.findall(r"`([^`]+)`", prose(page))):
        named = {word for word in words if word.startswith("--")}
        if words[0] in PROGRAMS:
            assert named <= options_of(resolve(words)[0]), words
        elif words[0] in named:
            assert named <= options_of(*COMMANDS.values()), words
        elif words[0] == "make":
            makefile = (ROOT / "Makefile").read_text()
            assert len(words) == 1 or f"\n{words[1]}:" in makefile, words


@each_page
def test_links_resolve(page):
    for file, anchor in LINK.findall(prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{file}#{anchor}"


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) <= {ROOT / file for file, _ in LINK.findall(prose(PAGES[0]))}


def save_wav(path, iq, rate):
    path.parent.mkdir(parents=True, exist_ok=True)
    iq = 30 * (iq - iq.mean())
    soundfile.write(path, np.c_[iq.real, iq.imag], int(rate), "PCM_16")


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """The files that the examples expect their reader to have."""
    folder, room = tmp_path_factory.mktemp("given"), simulation.Room.spread_out(1)
    for number, take in enumerate(simulation.takes(room, LABELS, people=2, repeats=2)):
        save_wav(folder / f"takes/{take.label}/{number}.wav", take.iq["radar1"], room.rate)
    train(load_dataset(folder / "takes")).save(folder / "room.quorad")
    [iq] = simulation.Scene.from_labels(room, simulation.Person(), LABELS * 3).render().values()
    for name in ("long", "road", "road/monday", "room/east", "room/west"):
        save_wav(folder / f"{name}.wav", iq, room.rate)
    iq.tofile(folder / "hall.cf32")
    left = simulation.Room([dataclasses.replace(room.radars[0], name="left")])
    simulation.write_takes(folder / "check", left, simulation.takes(left, LABELS, 2, 2))
    return folder


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-1].outputs)


def run_example(words):
    smaller = {"wall": {"simulate": {"takes": 3}}}
    if "--continuous" in words:
        smaller["wall"] = {}
    smaller["simulate"] = {"gestures": ",".join(LABELS)} if "--continuous" in words else FEW_TAKES
    if {"--people", "--repeats"} <= set(words):  # it is small already
        smaller = {}
    arguments = [str(a) for w in words[1:] for a in (Path().glob(w) if "*" in w else [w])]
    result = CliRunner().invoke(quorad, arguments, default_map=smaller, catch_exceptions=False)
    assert result.exit_code == 0, (words, result.output)
    assert result.output, words


@each_page
def test_examples_run(page, given, tmp_path, monkeypatch):
    """In the page's order and in one folder, so each example finds what the earlier ones made."""
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    shutil.copytree(given, tmp_path, dirs_exist_ok=True)
    if "simulate takes" in text:
        shutil.rmtree("takes")
    elif "operator.toml" in text or "--radar left" in text:  # the takes are a site's
        shutil.rmtree("takes")
        shutil.copytree("check", "takes")
    if page.name == "range-radars.md":
        run_example(["quorad", "wall", "simulate", "sweeps.npz", "--takes", "1"])
    for language, script in BLOCK.findall(text):
        if language == "python" and "gnuradio" not in script:  # test_recipes.py runs that one
            exec(script, {})
        for words in command_lines(script) if language == "sh" else ():
            if words[0] == "quorad" and words[1] in RUN_HERE and not OUTSIDE_DATA & set(words):
                run_example(words)
