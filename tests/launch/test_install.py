"""The package works outside the checkout, with nothing but what it declares."""

import shutil
import sys

import pytest

from tests.launch.support import ROOT, Shell
from tests.support import require

pytestmark = pytest.mark.slow

COUNTS = "Bye\t1\nGoodbye\t1\nHadoop\t2\nHello\t2\nWorld\t2\n"


@pytest.mark.timeout(600)
def test_it_installs_from_a_git_url_and_from_a_wheel(tmp_path):
    require(shutil.which("git") and (ROOT / ".git").exists(), "needs git and a checkout")
    scratch, programs = tmp_path / "scratch", tmp_path / "venv" / "bin"
    scratch.mkdir()
    shell = Shell(tmp_path / "home", PYTHONPATH="", TMPDIR=str(scratch))
    pip = [programs / "pip", "--quiet"]

    def demo():
        assert shell.run(programs / "mrctl", "demo", cwd=tmp_path).stdout == COUNTS
        assert not list(scratch.iterdir())
        assert not shell.home.exists()

    shell.run(sys.executable, "-m", "venv", programs.parent)
    shell.run(*pip, "install", "--no-compile", f"git+{ROOT.as_uri()}")
    demo()
    assert "pip install docker" in shell.run(programs / "mrctl", "connect", "docker", code=2).stderr

    shell.run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    shell.run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    [wheel] = (tmp_path / "dist").glob("*-py3-none-any.whl")
    shell.run(*pip, "install", "--force-reinstall", "--no-deps", wheel)
    demo()
    assert "mkdir" in shell.run(programs / "dfs", "--help", cwd=tmp_path).stdout
