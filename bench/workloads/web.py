"""Open the web pages of a job with 10,000 tasks and a folder with 100,000 files, in Chromium."""

import shutil
import time
from functools import partial
from pathlib import Path

from bench.harness import Bench, NotInstalledError
from bench.measure import Timing
from bench.systems import ours
from pyhdfs_lite.client import Client, NewFile
from pyhdfs_lite.settings import Settings

LINE = b"each line is one split and one map task\n"
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def open_page(cluster: ours.Cluster, path: str, selector: str, output: Path) -> Timing:
    """From the request to the first paint, in a new browser that has been signed in."""
    if not (program := shutil.which("chromium")):
        raise NotInstalledError("needs Debian's chromium")
    from playwright.sync_api import sync_playwright

    url = cluster.exports()["MRCLUSTER_WEB_URL"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.goto(cluster.mrctl("ui", "--print").decode().strip())
        started_s = time.perf_counter()
        page.goto(url + path)
        page.evaluate(PAINTED)
        timing = Timing(seconds=time.perf_counter() - started_s)
        output.write_text(page.locator(selector).first.inner_text())
    return timing


def run(bench: Bench) -> None:
    tasks, files = bench.scaled(10_000), bench.scaled(100_000)
    with ours.cluster(bench) as cluster:
        with Client(Settings.load(Path(cluster.env["MRCLUSTER_HOME"]))) as client:
            client.write_files(NewFile(f"/many/{number:06}", b"") for number in range(files))
            client.write_files([NewFile("/lines", LINE * tasks)])
        job = ours.JOBS / "wordcount.py:functions"
        cluster.mrctl("submit", job, "-D", f"jobs.max_split={len(LINE)}", "/lines", "/counts")

        def add(title: str, path: str, selector: str, expected: str) -> None:
            table = bench.table(f"{title} (the target is 1 s)", expected, Path.read_text)
            table.add("mrcluster", partial(open_page, cluster, path, selector))

        maps = f"{tasks:,} of {tasks:,} tasks"
        add(f"The page of a job with {tasks:,} tasks", "/jobs/1", ".stages .map .figure", maps)
        add(
            "Its attempts, slowest first",
            "/jobs/1/attempts?order=slowest",
            "tbody .badge",
            "succeeded",
        )
        add(f"A folder with {files:,} files", "/files/many", ".entry", "000000")
        last = f"{files - 1:06}"
        add("The end of that folder", f"/files/many?from={last}", ".entry", last)
