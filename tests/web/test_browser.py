"""The pages as a person uses them, in headless Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.web.support import MARKUP, finish, request, sign_in_link, submit

pytestmark = pytest.mark.slow
SIX_BLOCKS = b"the the the cat\n" * (6 * 4096)


def test_a_job_is_followed_through_a_nodes_death(cluster, stranger, tmp_path):
    page, job_id = stranger, submit(cluster, tmp_path, "held", SIX_BLOCKS, "--reducers", 2)
    page.goto(sign_in_link(cluster, int(job_id.rpartition("_")[2])))
    page.evaluate("window.neverReloaded = true")
    expect(page.locator("#job .badge")).to_have_text("running")
    running = page.locator("#timeline .bar.running:not(.plan)")
    expect(running.first).to_be_visible()
    victim = running.first.locator("..").get_attribute("data-node")

    cluster.kill(node=victim)
    expect(page.locator(f'#timeline [data-node="{victim}"] .bar.lost').first).to_be_visible()
    expect(page.locator("#incidents")).to_contain_text(f"was lost on {victim}")
    overview = page.context.new_page()
    overview.goto(cluster.web_url)
    expect(overview.locator("#troubles")).to_contain_text(f"The worker is gone from {victim}")
    expect(overview.locator(f'[data-node="{victim}"] .badge')).to_have_text("down")
    overview.close()

    (tmp_path / "gate").touch()
    expect(page.locator("#job .badge")).to_have_text("succeeded")
    expect(page.locator("#flow .boxes.map .done")).to_have_count(6)
    expect(page.locator("#flow .boxes.map")).not_to_contain_text(victim)
    expect(page.locator("#flow .boxes.reduce .done")).to_have_count(2)
    expect(page.locator("#flow .stages")).to_contain_text("384.0 KiB")
    expect(page.locator("#keys .ranking > *")).to_have_text(
        ["'the'", "", "73,728", "'cat'", "", "24,576"]
    )
    expect(page.locator("#skew")).to_contain_text("Skewed")
    expect(page.locator("#counters p", has_text="MAP_INPUT_RECORDS")).to_contain_text("24,576")
    expect(page.locator("main[data-live]")).to_have_count(0)
    assert page.evaluate("window.neverReloaded")

    page.locator("#timeline .bar.lost").first.click()
    expect(page.locator("main h2").first).to_contain_text(f"on {victim} lost")
    page.get_by_role("link", name="output").click()
    expect(page.locator(".entry")).to_have_text(["_SUCCESS", "part-r-00000", "part-r-00001"])


def test_a_failure_shows_its_record_traceback_and_log(cluster, page, tmp_path):
    page.goto(f"{cluster.web_url}/jobs")
    submit(cluster, tmp_path, "summed", f"1\n2\n{MARKUP}\n4\n".encode())
    newest = page.locator("tbody tr").first
    expect(newest).to_contain_text("sum")
    expect(newest.locator(".badge")).to_have_text("failed")
    newest.get_by_role("link").click()
    expect(page.locator("#failure")).to_contain_text("/input:3")
    expect(page.locator("#record")).to_contain_text(MARKUP)
    expect(page.locator("#traceback")).to_contain_text('yield "sum", int(line)')
    expect(page.locator("#failure .log")).to_contain_text(f"about to parse {MARKUP}")
    expect(page.locator("#timeline .bar.failed").first).to_be_attached()


def test_only_our_own_page_can_kill_a_job(cluster, page, tmp_path):
    job_id = submit(cluster, tmp_path, "held", b"word\n")
    url = f"{cluster.web_url}/jobs/{job_id}"
    form = f'<form method="post" action="{url}/kill"><button>Go</button></form>'
    (tmp_path / "index.html").write_text(form)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    # Another port of the same host, from which the browser does send our cookie.
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.get_by_role("button").click()
        expect(page.locator("h1")).to_have_text("Refused")
        other.shutdown()

    page.goto(url)
    expect(page.locator("#job .badge")).to_have_text("running")
    page.get_by_text("Kill", exact=True).click()
    before = page.locator(".facts").inner_text()
    expect(page.locator(".facts")).not_to_have_text(before, use_inner_text=True)
    page.get_by_role("button", name="Kill this job").click()  # Still open after the refresh.
    expect(page.locator("#job .badge")).to_have_text("killed")


def test_users_text_stays_text_and_fits_a_phone(cluster, page, tmp_path):
    name = f"{MARKUP} #1?%2F{'long' * 30}.html"
    cluster.client.write_bytes(f"/{MARKUP}/{name}", MARKUP.encode())
    job_id = submit(cluster, tmp_path, "marked", f"{MARKUP}\n".encode())
    finish(cluster, job_id)
    page.set_viewport_size({"width": 360, "height": 700})

    def check(least=1):
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main").inner_text().count(MARKUP) >= least, page.url
        assert page.locator("main img").count() == 0, page.url
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    job = f"/jobs/{job_id}"
    first_map = f"{job}/attempts/attempt{job_id[3:]}_m_000000_0"
    shown = {"/": 1, "/jobs": 1, job: 4, f"{job}/attempts": 1, f"{job}/logs": 2, first_map: 4}
    for path, times in {**shown, "/files/": 1}.items():
        page.goto(cluster.web_url + path)
        check(times)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator(".entry")).to_have_text([name])
    check(2)
    page.locator(".entry").click()
    expect(page.locator("#preview pre")).to_have_text(MARKUP)
    check(3)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_text() == MARKUP


def test_the_block_map_shows_where_each_replica_is(cluster, page):
    file = cluster.client.write_bytes("/six", SIX_BLOCKS)
    blocks = cluster.client.locate([file.id])[file.id]
    page.goto(f"{cluster.web_url}/files/six")
    for node in cluster.nodes:
        cells = page.locator(f'.blocks [data-node="{node}"] td')
        held = cells.evaluate_all("cells => cells.map(cell => cell.className == 'good')")
        assert held == [node in block.nodes for block in blocks]
    cluster.damage_block("/six", index=0, replicas=None)
    expect(page.locator(".notice.grave")).to_contain_text("1 block")
    expect(page.locator(".blocks .damaged")).to_have_count(2)
    page.get_by_role("link", name="Cluster", exact=True).click()
    expect(page.locator("#troubles > :first-child.grave")).to_contain_text("no good replica")


def test_a_page_outlives_the_processes_behind_it(cluster, page):
    page.goto(f"{cluster.web_url}/jobs")
    cluster.kill("coordinator")
    expect(page.locator("main")).to_contain_text("Cannot reach the coordinator")
    assert "does not answer" not in request(cluster, "/files/").text
    cluster.kill("web")
    expect(page.get_by_role("status")).to_contain_text("The web server does not answer")
    cluster.start()
    expect(page.locator("h1")).to_have_text("Jobs")
    expect(page.locator("#offline")).to_be_hidden()


def test_signing_in_with_the_token_leads_to_the_page_asked_for(cluster, stranger):
    page = stranger
    page.goto(f"{cluster.web_url}/files/")
    page.locator("#token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this cluster's token")
    page.locator("#token").fill(f" {cluster.token} ")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Files")

    [cookie] = page.context.cookies()
    assert cookie["httpOnly"] and cluster.token not in cookie["value"]
    session = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert request(cluster, "/metrics", headers=session).status == 200
    assert request(cluster, "/tickets", "POST", session).status == 401
    assert request(cluster, "/webhdfs/v1/?op=LISTSTATUS", headers=session).status == 403

    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
