"""The web process, as programs meet it."""

import gzip
import html
import json
import re
import socket
import ssl
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mrcluster.web import app, files, health
from mrcluster.web.server import WebServer
from pyhdfs_lite.client import NewFile
from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.settings import Settings
from tests.web.support import eventually, finish, request, sign_in_link, submit

pytestmark = pytest.mark.slow


def scrape(cluster):
    families = text_string_to_metric_families(request(cluster, "/metrics").text)
    return {
        (sample.name.removeprefix("mrcluster_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def links(reply, pattern):
    return [html.unescape(each) for each in re.findall(pattern, reply.text)]


def test_nothing_is_shown_or_done_without_the_token(cluster):
    pages = [re.sub(r"\{.*?\}", "1", path) for path in app.PAGES]
    gets = [("GET", path) for path in (*pages, "/metrics", "/health", "/download/x", "/nowhere")]
    posts = [("POST", path) for path in ("/jobs/1/kill", "/tickets", "/signout")]
    for headers in ({}, {"Authorization": "Bearer wröng"}, {"Cookie": "mrcluster=1"}):
        for method, path in (*gets, *posts):
            assert request(cluster, path, method, headers).status == 401, path


def test_a_link_signs_in_once_and_holds_no_token(cluster):
    link = sign_in_link(cluster, 7)
    assert cluster.token not in link
    first, second = (request(cluster, link.removeprefix(cluster.web_url), headers={}) for _ in "12")
    assert (first.status, first.headers["Location"]) == (303, "/jobs/7")
    assert (second.status, second.headers["Set-Cookie"]) == (401, None)

    session = {"Cookie": first.headers["Set-Cookie"].partition(";")[0]}
    assert request(cluster, "/", headers=session).status == 200
    for origin, status in (
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": cluster.web_url}, 404),
    ):
        assert request(cluster, "/jobs/999/kill", "POST", session | origin).status == status


def test_ui_opens_a_browser_or_says_what_is_down(cluster, tmp_path):
    program = tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    program.chmod(0o700)
    done = cluster.mrctl("ui", env={"BROWSER": str(program)})
    assert "ticket" not in done.stdout + done.stderr
    path = (tmp_path / "opened").read_text().strip().removeprefix(cluster.web_url)
    assert request(cluster, path, headers={}).status == 303

    cluster.kill("web")
    done = cluster.mrctl("ui", "--print", check=False)
    assert done.returncode == 1 and "Cannot reach the web server" in done.stderr


def test_over_tls_the_cookie_is_kept_to_tls(tmp_path, monkeypatch):
    monkeypatch.delenv("MRCLUSTER_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    # Signing in calls no other role, so any address will do for those.
    settings = Settings(tmp_path).save(
        store={"namenodes": [address]}, engine={"coordinators": [address]}
    )
    (credentials := Credentials.generate(tls=True)).save(settings.credentials_dir)
    trust = ssl.create_default_context(cadata=credentials.authority.decode())
    with (
        closing(WebServer(settings, address)),
        closing(HTTPSConnection(address, context=trust)) as c,
    ):
        link = health.sign_in_link(f"https://{address}", credentials, "/")
        c.request("GET", link.removeprefix(f"https://{address}"))
        assert "Secure" in c.getresponse().headers["Set-Cookie"]


@pytest.mark.parametrize("name", ["a b+c", "100%25", "a%2Fb", "two\nlines", "ü?#;\\\"'", "v1"])
def test_any_name_can_be_opened_and_downloaded(cluster, name):
    cluster.client.write_bytes(f"/{name}/{name}", b"<script>1</script>")
    entry = r'class="entry \w+" href="(.*?)"'
    [folder] = links(request(cluster, "/files/"), entry)
    [file] = links(request(cluster, folder), entry)
    [download] = links(request(cluster, file), r'href="(/download.*?)"')
    reply = request(cluster, download)
    assert reply.body == b"<script>1</script>"
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{quote(name)}"


def test_a_large_download_arrives_whole(cluster):
    content = bytes(range(256)) * 12_000
    cluster.client.write_bytes("/large", content)
    reply = request(cluster, "/download/large")
    assert reply.body == content and "attachment" in reply.headers["Content-Disposition"]
    assert "32 to 46 of 47" in request(cluster, "/files/large?block=32").text


def test_the_pages_of_a_folder_list_each_name_once(cluster):
    names = [f"f&{number:04}" for number in range(2 * files.ENTRIES_PER_PAGE + 1)]
    cluster.client.write_files(NewFile(f"/many/{name}", b"") for name in names)
    listed, following = [], [""]
    while following:
        reply = request(cluster, f"/files/many{following[0]}")
        listed += links(reply, r'class="entry file".*?>(.*?)<')
        following = links(reply, r'href="([^"]*)">Next')
    assert listed == names
    jumped = request(cluster, "/files/many?from=f%26015")
    assert links(jumped, r'class="entry file".*?>(.*?)<') == names[150:]


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("empty", b"", "The file is empty."),
        ("image.png", b"\x89PNG\r\n\x1a\n\0\0", "This is not UTF-8 text."),
        ("latin", b"caf\xe9 noir\r\n", "caf\\xe9 noir\n"),
        ("long", "€".encode() * 50_000, "Only the beginning is shown."),
        ("log.gz", gzip.compress(b"unpacked line\n" * 100_000), "unpacked line\n"),
        ("cut.gz", gzip.compress(bytes(range(256)))[:40], "is damaged, cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_previews(cluster, name, content, shown):
    cluster.client.write_bytes(f"/{name}", content)
    reply = request(cluster, f"/files/{name}")
    assert shown in reply.text and len(reply.body) < 2 * files.PREVIEW_BYTES


def test_wrong_addresses_are_explained(cluster):
    cluster.client.write_bytes("/file", b"x")
    for path, status, words in [
        ("/files/%60missing%60", 404, "/`missing`: No such file"),
        ("/files/file/below", 404, "/file"),
        ("/files/a%00b", 400, "Not a valid"),
        ("/files/%FF", 404, "No such file"),
        ("/files/file?block=-1", 400, "whole number"),
        ("/download/", 404, "Is a directory"),
        ("/download/missing", 404, "No such file"),
        ("/jobs/999", 404, "There is no job 999"),
        ("/nowhere", 404, "no page"),
    ]:
        reply = request(cluster, path)
        assert (reply.status, words in reply.text) == (status, True), path
        assert reply.headers["Content-Disposition"] is None


def test_a_leader_that_hangs_is_named_and_hides_nothing_else(cluster):
    cluster.freeze("namenode")
    text = request(cluster, "/").text
    assert "No file can be read or written" in text and "All is well" not in text
    metrics = scrape(cluster)
    assert metrics["up", cluster.address("namenode"), "namenode"] == 0
    assert ("namenode_missing_blocks",) not in metrics
    cluster.thaw()
    eventually(lambda: "All is well" in request(cluster, "/").text)


def test_each_step_of_a_job_has_its_picture(cluster):
    cluster.client.write_bytes("/links", b"a b\nb a\n")
    job = Path(__file__).parents[2] / "examples/pagerank.py"
    job_id = json.loads(cluster.mrctl("submit", "--json", job, "/links", "/ranks").stdout)["id"]
    first, last = (request(cluster, f"/jobs/{job_id}{query}").text for query in ("?step=1", ""))
    assert "<h3>Shuffle" in first and ">8 B<" in first
    assert "<h3>Shuffle" not in last and "<h3>Output" in last
    rows = r'<td><a href="/jobs/\w+/attempts/(\w+)"'
    assert len(links(request(cluster, f"/jobs/{job_id}/attempts?order=slowest"), rows)) == 20
    assert links(request(cluster, f"/jobs/{job_id}/attempts?only=backup"), rows) == []


def test_metrics_and_logs_cover_every_role(cluster, tmp_path):
    job_id = submit(cluster, tmp_path, "held", b"word\n")
    eventually(lambda: scrape(cluster)["coordinator_tasks", "map", "running"] == 1)
    metrics = eventually(lambda: (m := scrape(cluster))["namenode_blocks",] and m)
    processes = [(cluster.address(role), role) for role in ("namenode", "coordinator", "web")]
    processes += [(node, role) for node in cluster.nodes for role in ("datanode", "worker")]
    for process in processes:
        assert metrics["up", *process] == 1
        assert metrics["process_resident_memory_bytes", *process] > 10 << 20
    assert metrics["coordinator_jobs", "running"] == 1
    assert metrics["coordinator_tasks", "reduce", "waiting"] == 1
    assert metrics["calls_total", "Coordinator.Submit", *processes[1]] >= 1
    assert sum(metrics["worker_running_attempts", node] for node in cluster.nodes) == 1
    request(cluster, "/jobs/999/logs")
    assert scrape(cluster)["calls_failed_total", "/jobs/{job_id}/logs", *processes[2]] >= 1
    manual = (Path(__file__).parents[2] / "docs/web.md").read_text()
    assert {key[0] for key in metrics if f"`{key[0]}`" not in manual} == set()

    eventually(lambda: "waiting at the gate" in request(cluster, f"/jobs/{job_id}/logs").text)
    (tmp_path / "gate").touch()
    finish(cluster, job_id)
    records = map(json.loads, cluster.log("coordinator").splitlines())
    attempts = {each.get("attempt", "")[-10:] for each in records if each.get("job") == job_id}
    assert attempts == {"", "p_000000_0", "m_000000_0", "r_000000_0"}

    file = cluster.client.write_bytes("/damaged", b"text")
    [block] = cluster.client.locate([file.id])[file.id]
    node, _ = cluster.damage_block("/damaged", replicas=None)
    request(cluster, "/files/damaged")
    eventually(lambda: f'"block": "{block.id}"' in cluster.log("datanode", node))
    assert not any(cluster.token in log.read_text() for log in cluster.home.glob("local/logs/*"))

    cluster.kill("datanode", node)
    assert scrape(cluster)["up", node, "datanode"] == 0
