"""What the pages compute, without a cluster."""

from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus, WorkerStatus
from mrcluster.web import flow, jobs, timeline
from mrcluster.web.access import SESSION_S, TICKET_S, Access, own_page
from mrcluster.web.overview import troubles
from mrcluster.web.sources import Node, Snapshot
from pyhdfs_lite.proto.namenode_pb2 import ClusterReport, DatanodeReport


def attempt(index, start=1, end=2, **others):
    usual = {"kind": MAP, "node": "node1", "state": Attempt.SUCCEEDED, "local": True}
    return Attempt(id=f"a{index}", index=index, started_at=start, ended_at=end, **usual | others)


def job(maps, reduces, state=JobStatus.RUNNING):
    step = {"maps": {"total": maps}, "reduces": {"total": reduces}, "input_bytes": 1000}
    return JobStatus(state=state, steps=[step])


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 20)), min_size=1))
def test_bars_never_overlap_and_use_the_fewest_lanes(runs):
    attempts = [attempt(at, start, start + length) for at, (start, length) in enumerate(runs)]
    [row] = timeline.lay_out(attempts, 0, 10).rows
    assert len(row.bars) == len(runs)
    for lane in range(row.lanes):
        bars = sorted((bar.start_s, bar.end_s) for bar in row.bars if bar.lane == lane)
        assert all(one[1] <= other[0] for one, other in pairwise(bars))
    assert row.lanes == max(sum(a <= t < a + n for a, n in runs) for t in range(70))


def test_ten_thousand_attempts_share_bars_and_a_failure_keeps_its_own():
    attempts = [
        attempt(at, at // 8 + 1, at // 8 + 2, node=f"node{at % 4}", local=at % 3 > 0)
        for at in range(10_000)
    ]
    attempts[5000].state = Attempt.FAILED
    laid_out = timeline.lay_out(attempts, 0, 1252)
    assert laid_out.has_shared_bars and not timeline.lay_out(attempts[:9], 0, 3).has_shared_bars
    rows = laid_out.rows
    bars = [bar for row in rows for bar in row.bars]
    assert sum(bar.attempts for bar in bars) == 10_000
    assert len(bars) < 2 * timeline.MAX_SINGLE_BARS
    assert (rows[0].bars[-1].first.id, rows[0].bars[-1].look) == ("a5000", "failed")


def test_each_task_counts_once_on_the_node_that_has_its_result():
    attempts = [
        attempt(0, state=Attempt.LOST, node="node3", input_bytes=100),
        attempt(0, input_bytes=100, output_bytes=10),
        attempt(1, state=Attempt.KILLED, input_bytes=200),
        attempt(1, node="node10", backup=True, input_bytes=200, output_bytes=20),
        attempt(2, state=Attempt.RUNNING, node="node2", input_bytes=300),
        attempt(3, state=Attempt.FAILED),
    ]
    picture = flow.picture(job(5, 2), 0, attempts)
    assert [(box.label, dict(box.tasks), box.bytes_in) for box in picture.maps.boxes] == [
        ("node1", {"done": 1}, 100),
        ("node2", {"running": 1}, 300),
        ("node10", {"done": 1}, 200),
        ("waiting", {"waiting": 2}, 0),
    ]
    assert len(picture.shuffling) == 2 * 2 and picture.skew is None


def test_a_large_job_keeps_a_small_picture_and_shows_its_skew():
    attempts = [attempt(at, node=f"node{at % 50}", output_bytes=1) for at in range(10_000)]
    attempts += [
        attempt(at, kind=REDUCE, node=f"node{at % 50}", input_bytes=5) for at in range(999)
    ]
    attempts[-7].input_bytes = 500
    picture = flow.picture(job(10_000, 999), 0, attempts)
    for column, total in ((picture.maps, 10_000), (picture.reduces, 999)):
        assert len(column.boxes) == flow.MAX_BOXES
        assert sum(box.tasks["done"] for box in column.boxes) == total
        assert max(len(column.squares(box)) for box in column.boxes) <= flow.MAX_SQUARES
    skew = picture.skew
    assert (skew.is_skewed, skew.largest_reducer, max(skew.heights)) == (True, 992, 500)


@pytest.mark.parametrize(
    ("report", "datanode", "worker", "words"),
    [
        ({}, {}, "LIVE", None),
        ({}, {"state": "dead", "service": "decommissioned"}, "LOST", None),
        ({"writable": False}, {}, "LIVE", "Nothing can be written"),
        ({"starting": True, "writable": False}, {}, "LIVE", "has just started"),
        ({"under_replicated_blocks": 3}, {}, "LIVE", "short of replicas for 3 blocks"),
        ({"corrupt_replicas": 1}, {}, "LIVE", "1 damaged replica"),
        ({"snapshot_lag_s": 600}, {}, "LIVE", "10 min 0 s behind"),
        ({"warnings": ["The namenode's own words."]}, {}, "LIVE", "own words"),
        ({}, {"state": "stale"}, "LIVE", "gone silent on node2"),
        ({}, {"free_bytes": 50}, "LIVE", "nearly full on node2"),
        ({}, {}, "LOST", "gone from node2"),
        ({}, {}, "RESTING", "in a row failed on node2"),
    ],
)
def test_each_trouble_is_one_sentence(report, datanode, worker, words):
    sound = {"state": "live", "used_bytes": 1000, "free_bytes": 1000}
    nodes = [
        Node("node1", DatanodeReport(**sound), WorkerStatus()),
        Node("node2", DatanodeReport(**sound | datanode), WorkerStatus(state=worker)),
    ]
    found = troubles(Snapshot(ClusterReport(**{"writable": True} | report), nodes, [], {}))
    assert [words in each.text for each in found] == ([True] if words else [])


def page_of(**fields):
    status = JobStatus(id="job_1", submitted_at=1, ended_at=2, output="/staged", **fields)
    engine = SimpleNamespace(job=lambda _: status, attempts=lambda _: [], logs=lambda *_: [])
    return jobs.job(SimpleNamespace(engine=engine), {}, status.id).render()


def test_an_output_that_left_the_store_is_named_and_not_linked():
    assert 'href="/files/staged/_bad"' in page_of(state="SUCCEEDED", bad_records=1)
    page = page_of(state="SUCCEEDED", bad_records=1, local_output="/home/out")
    assert "/home/out" in page and "/staged" not in page


@pytest.mark.parametrize(("traceback", "option"), [("", ""), ("line 1", " --pdb")])
def test_the_debugger_is_offered_only_for_python_code(traceback, option):
    page = page_of(state="FAILED", failed_attempt="a1", failure={"traceback": traceback})
    assert f"<pre>mrctl replay job_1{option}</pre>" in page


def test_sessions_and_tickets_run_out():
    access = Access("token")
    session = access.new_session(1000)
    assert access.is_session(session, 999 + SESSION_S)
    assert not access.is_session(session, 1000 + SESSION_S)
    assert not access.is_session(session.replace("1.1", "1.9", 1), 1000)
    assert not Access("another token").is_session(session, 1000)
    assert access.spend(access.new_ticket(0), TICKET_S - 1)
    assert not access.spend(access.new_ticket(0), TICKET_S)


@pytest.mark.parametrize("wanted", ["//localhost", "/\\localhost", "http://localhost", "/\t/x", ""])
def test_signing_in_never_leads_to_another_site(wanted):
    assert own_page(wanted) == "/"
