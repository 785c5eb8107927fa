"""Every fenced block of the manual is run here, or by the test that it names, or says why not."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest

from mrcluster.client.site import Site
from mrcluster.launch.options import validate
from pyhdfs_lite.settings import Settings
from tests.docs.manual import PAGES, ROOT, blocks, text

FIRST_PAGES = ("README.md", "docs/tutorial.md")
RUN_HERE = {
    page: found for page in PAGES if (found := [each for each in blocks(page) if not each.mark])
}


class Reader:
    """Follows one page from top to bottom, in a folder that stands in for a checkout."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("examples", "README.md"):
            (folder / name).symlink_to(ROOT / name)

    def run(self, *command):
        path = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"
        env = os.environ | {"PATH": path}
        done = subprocess.run(
            command, cwd=self.folder, env=env, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        return done.stdout

    def sh(self, code):
        return self.run("bash", "-e", "-o", "pipefail", "-c", code)

    def console(self, code):
        """A page's commands share one shell, and each must print what the page shows."""
        self.steps += [step.split("\n", 1) for step in re.split(r"^\$ ", code, flags=re.M)[1:]]
        assert code.startswith("$ ")

    def python(self, code):
        """A page's blocks are one script, since each may use the names of those before it."""
        self.script += code

    def yaml(self, code):
        (self.folder / "settings.yaml").write_text(code)
        settings = Settings.load(self.folder)
        validate(settings)
        with Site(True, settings) as site:
            assert len(site.job_defaults) == len(settings.document.get("jobs", {}))

    def follow(self, found):
        self.script, self.steps = "", []
        for block in found:
            getattr(self, block.language)(block.code)
        session = "".join(f"{command} || exit\nprintf '\\0'\n" for command, _ in self.steps)
        printed = self.run("bash", "-c", session).split("\0")[:-1]
        for (command, shown), output in zip(self.steps, printed, strict=True):
            assert output == shown, command
        if self.script:
            (self.folder / "page.py").write_text(self.script)
            self.run(sys.executable, "page.py")


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.setenv("MRCLUSTER_HOME", str(tmp_path / "home"))
    reader = Reader(tmp_path / "checkout")
    yield reader
    for cluster in tmp_path.glob("**/home/local"):
        reader.sh(f"MRCLUSTER_HOME='{cluster.parent}' mrctl down")


@pytest.mark.slow
def test_the_readme_and_then_the_tutorial_can_be_followed(reader):
    """The tutorial has to work beside the files and the stopped cluster that the README leaves."""
    for page in FIRST_PAGES:
        reader.follow(RUN_HERE[page])


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in RUN_HERE if page not in FIRST_PAGES])
def test_a_page_can_be_followed(page, reader, request):
    if not any("mrctl up" in block.code for block in RUN_HERE[page]):
        request.getfixturevalue("mr_cluster")
    reader.follow(RUN_HERE[page])


@pytest.mark.parametrize("page", PAGES)
def test_every_block_is_accounted_for(page):
    assert 2 * len(blocks(page)) == len(re.findall(r"^[ >]*(?:```|~~~)", text(page), re.M))
    for block in blocks(page):
        named = re.findall(r"(tests/\S+\.py)::(\w+)", block.note)
        for file, test in named:
            assert f"\ndef {test}(" in text(file), block.note
        if block.mark == "run by":
            [(file, _)] = named
            assert os.path.basename(page) in text(file), f"{file} does not read {page}"
        elif not block.mark:
            assert block.language in ("sh", "console", "python", "yaml"), block.code


def test_every_example_is_in_the_tutorial():
    run = "".join(block.code for block in RUN_HERE["docs/tutorial.md"])
    examples = [str(path.relative_to(ROOT)) for path in ROOT.glob("examples/**/*.py")]
    assert [example for example in examples if example not in run] == []
