import os
import subprocess

import pytest

from tests.containers.compose import V1, V2, Project, works
from tests.launch.support import ROOT
from tests.support import require


def pytest_collection_modifyitems(items):
    # The shared containers run until the session ends, so no other test should come after them.
    items.sort(key=lambda item: item.get_closest_marker("docker") is not None)
    for item in items:
        if item.get_closest_marker("docker"):
            item.add_marker(pytest.mark.timeout(900))  # The first to run builds the image.


@pytest.fixture(scope="session")
def program():
    """The Compose that is installed, with the image built from the source as it is now."""
    require(works("docker", "info"), "needs a running Docker")
    found = [each for each in (V2, V1) if works(*each, "version")]
    require(found, "needs Docker Compose")
    # Where no registry can be reached, .ci/build-image has made a base of its own.
    offline = works("docker", "image", "inspect", "mrcluster-base:bookworm")
    build = [ROOT / ".ci" / "build-image"] if offline else [*found[0], "build"]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    return found[0]


@pytest.fixture(scope="session")
def _running(program, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("compose"), program)
    try:
        project.up()
        yield project
    finally:
        project.remove()


@pytest.fixture
def cluster(_running):
    """The cluster that these tests share, whole."""
    _running.wait_until_whole()
    yield _running
    for container in _running.containers():
        # Shown by pytest only if the test failed.
        print(f"--- {container.name}\n{os.fsdecode(container.logs(tail=40))}")
