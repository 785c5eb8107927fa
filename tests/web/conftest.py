import shutil

import pytest

from mrcluster.testing import Cluster
from tests.support import require
from tests.web.support import sign_in_link

PATIENCE_MS = 90_000
SETTINGS = {
    "log.json": True,
    "engine.slots": 2,
    "mapreduce.map.speculative": False,
    "mapreduce.reduce.speculative": False,
}


@pytest.fixture(scope="module")
def running_cluster():
    with Cluster(nodes=3, block_size="64K", replication=2, settings=SETTINGS) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    running_cluster.reset()
    return running_cluster


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would be in the way of other tests."""
    from playwright.sync_api import expect, sync_playwright

    require(program := shutil.which("chromium"), "needs Debian's chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Whatever Chromium might want from elsewhere, no name resolves.
        isolated = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=isolated)


@pytest.fixture
def stranger(browser):
    """A page that is not signed in. A script error, or anything that the policy blocks, fails."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []


@pytest.fixture
def page(stranger, cluster):
    stranger.goto(sign_in_link(cluster))
    return stranger
