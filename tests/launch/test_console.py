import errno
import subprocess
import sys

import click
import pytest

import mrcluster
from mrcluster.cli.commands import mrctl
from pyhdfs_lite import console


class Misuse(Exception):
    exit_code = 2


def exit_code(command, *arguments):
    with pytest.raises(SystemExit) as caught:
        console.run(command, arguments)
    return caught.value.code


def raising(error):
    @click.command()
    def command():
        raise error

    return command


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (Misuse("no such key"), 2, "Error: no such key"),
        (FileNotFoundError(errno.ENOENT, "No such file", "a.txt"), 1, "Error: a.txt: No such file"),
        (ConnectionError("the cluster is down"), 1, "Error: the cluster is down"),
        (KeyboardInterrupt(), 130, ""),
        (click.exceptions.Exit(3), 3, ""),
    ],
)
def test_an_expected_error_is_one_line_and_an_exit_code(error, code, message, capsys):
    assert exit_code(raising(error)) == code
    output = capsys.readouterr()
    assert (output.out, output.err.strip()) == ("", message)


def test_a_bug_keeps_its_stack_trace():
    with pytest.raises(ZeroDivisionError):
        console.run(raising(ZeroDivisionError()), [])


@pytest.mark.parametrize("name", ["sumbit", "run"])
def test_a_misspelt_or_guessed_command_is_wrong_usage(capsys, name):
    assert exit_code(mrctl, name) == 2
    assert "submit" in capsys.readouterr().err


def test_every_name_that_the_package_offers_loads():
    assert [getattr(mrcluster, name).__name__.split(".")[-1] for name in dir(mrcluster)] == sorted(
        mrcluster.__all__
    )


def test_windows_users_are_pointed_to_wsl(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(console.os, "name", "nt")
        message = exit_code(mrctl, "up")
    assert "WSL" in message


def test_help_imports_no_heavy_library():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "mrcluster", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "submit" in shown.stdout
    assert "click" in imported
    assert not imported & {"grpc", "pyarrow", "numpy", "fsspec", "aiohttp", "mrcluster.api"}
