"""The manual's commands and code, run as they are written."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from mrcluster.job.settings import NAMES, JobSettings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/tutorial.md"])
def test_commands_print_what_the_page_shows(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "MRCLUSTER_HOME": str(tmp_path / "home")}

    def shell(command):
        return subprocess.run(
            ["sh", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.M)
    assert steps
    try:
        for command, expected in steps:
            done = shell(command)
            assert (done.returncode, done.stdout) == (0, expected), f"{command}\n{done.stderr}"
    finally:
        shell("mrctl down")


@pytest.mark.parametrize("page", ["docs/jobs.md", "docs/formats.md"])
def test_python_blocks_run(page):
    code = "\n".join(blocks(page, "python"))
    assert "Job(" in code
    exec(compile(code, page, "exec"), {})


def test_every_example_is_in_the_tutorial():
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    assert [
        p.name for p in ROOT.glob("examples/*.py") if f"examples/{p.name}" not in tutorial
    ] == []


def test_every_job_setting_is_listed():
    page = (ROOT / "docs/jobs.md").read_text()
    names = [name for field in fields(JobSettings) for name in (field.name, NAMES[field.name])]
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
