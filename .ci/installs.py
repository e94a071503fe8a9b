"""Runs programs, and installs packages into environments of their own."""

import subprocess
import sys
import venv

from places import ROOT


def run(*command, cwd=ROOT, status=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def install(folder, *arguments):
    """Makes a virtual environment with these packages, and returns its folder of programs."""
    venv.create(folder, symlinks=True)
    pip = sys.executable, "-m", "pip", "--quiet", "--python", folder / "bin/python"
    run(*pip, "install", *arguments)
    return folder / "bin"
