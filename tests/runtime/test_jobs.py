"""What holds wherever a job runs."""

import os
import re
import zipfile

import pytest

from mrcluster.coordinator.journal import UnknownJobError
from mrcluster.job.errors import MRClusterError
from mrcluster.proto.job_pb2 import MAP, REDUCE, Attempt, JobStatus
from mrcluster.worker.requirements import read_requirements
from tests.runtime.harness import (
    TEXT,
    Run,
    counters,
    expected_counts,
    is_gone,
    wait_for,
    word_counts,
)

pytestmark = pytest.mark.slow


def test_word_count(place):
    run = Run(place, settings={"reducers": 3})
    status = run.succeeds()
    assert list(run.parts()) == [f"part-r-0000{n}" for n in range(3)]
    assert word_counts(run.parts()) == expected_counts()
    assert counters(status)["lines"] == counters(status)["MAP_INPUT_RECORDS"] == 1500
    [step] = status.steps
    assert (step.maps.done, step.reduces.done, step.input_bytes) == (6, 3, len(TEXT))
    assert step.output_bytes == sum(map(len, run.parts().values()))
    assert sum(a.input_bytes for a in run.attempts(kind=REDUCE)) >= step.shuffle_bytes > 0
    assert all(status.submitted_at <= a.started_at <= a.ended_at for a in run.attempts())
    run.leaves_nothing()


@pytest.mark.parametrize("width", [1, 50, 3000])
def test_output_of_any_size_is_stored_alike_and_stays_out_of_the_history(
    embedded, on_cluster, width
):
    source = f"""
    def widen(key, value):
        yield key, "secret" * {width}
    steps = [Step(mapper=Words, reducer=Total), Step(mapper=widen), Step(reducer=reducers.Identity)]
    job = Job(steps=steps)
    """
    text, settings = "a b\n" * 9 + " ".join(map(str, range(50))), {"replication": 2}
    here, there = (Run(place, source, text, settings=settings) for place in (embedded, on_cluster))
    here.succeeds()
    there.succeeds()
    assert there.parts() == here.parts()
    assert on_cluster.client.stat(f"{there.output}/part-r-00000").replication == 2
    assert not any(file.content for attempt in there.attempts() for file in attempt.files)
    there.leaves_nothing()


def test_counters_are_limited_over_the_whole_job(embedded):
    source = """
    class Many(Words):
        def setup(self, context):
            for number in range({}):
                context.counter(str(context.task_index), str(number)).increment()
        def map(self, key, value, context):
            pass
    job = Job(mapper=Many)
    """
    two_blocks = TEXT[:5000]
    Run(embedded, source.format(500), two_blocks).succeeds()
    assert "1000 counters of its own" in Run(embedded, source.format(501), two_blocks).fails()


def test_embedded_and_cluster_give_the_same_bytes(embedded, on_cluster):
    source = """
    def flip(word, count):
        yield int(count) % 7, 1 / (len(word) + int(count))
    def add(key, values):
        yield key, sum(values)
    job = Job(steps=[Step(mapper=Words, reducer=Total), Step(mapper=flip, reducer=add)])
    """
    runs = [Run(place, source, settings={"reducers": 2}) for place in (embedded, on_cluster)]
    assert [len(run.succeeds().steps) for run in runs] == [2, 2]
    assert runs[0].parts() == runs[1].parts()
    assert b"".join(runs[0].parts().values())


def test_a_map_only_job_keeps_input_order(place):
    run = Run(place, "def same(offset, line):\n    yield None, line\njob = Job(mapper=same)")
    run.succeeds()
    assert b"".join(run.parts().values()).decode() == TEXT


def test_submitting_twice_gives_one_job(place):
    run = Run(place)
    assert place.engine.submit(run.submission).id == run.id
    run.succeeds()
    assert place.engine.submit(run.submission).state == JobStatus.SUCCEEDED
    assert place.engine.job(run.id.rpartition("_")[2].lstrip("0")).id == run.id
    assert place.engine.jobs(limit=1)[0].id == run.id
    with pytest.raises(UnknownJobError, match="no job 99999"):
        place.engine.job("99999")
    with pytest.raises(MRClusterError, match="nothing to replay"):
        place.engine.failed_task(run.id)


def test_a_process_serves_many_tasks_of_one_job_and_no_other_job(place):
    first, second = Run(place), Run(place)
    first.succeeds(), second.succeeds()
    pids = [list(run.arrivals("map").values()) for run in (first, second)]
    assert set(pids[0]).isdisjoint(pids[1])
    assert all(len(set(each)) < len(each) for each in pids)


def test_print_goes_to_the_log_which_is_bounded(place):
    source = """
    def chatty(offset, line):
        print("saw", line, "é")
        os.system("echo from a child >&2")
        print("x" * 3_000_000)
        print("the end")
        yield line, 1
    job = Job(mapper=chatty)
    """
    run = Run(place, source, "hello\n")
    run.succeeds()
    assert run.parts() == {"part-m-00000": b"hello\t1\n"}
    [log] = place.engine.logs(run.id, run.attempts(kind=MAP)[0].id)
    assert log.text.decode().startswith("saw hello é\nfrom a child\n")
    assert log.text.endswith(b"the end\n")
    assert b"left out" in log.text and len(log.text) < 1_100_000


def test_a_running_attempt_shows_its_status_and_last_lines(place):
    source = """
    class Talks(Words):
        def setup(self, context):
            print("warming up")
            context.set_status("nearly there")
            super().setup(context)
    job = Job(mapper=Talks)
    """
    run = Run(place, source, "a\n", hold=["map"])
    wait_for(lambda: "warming up" in run.log())
    wait_for(lambda: run.attempts(kind=MAP)[0].progress.status == "nearly there")
    assert place.engine.job(run.id).activity == "mapping"
    assert place.engine.kill(run.id).state == JobStatus.KILLED
    assert "warming up" in run.log()


def test_a_bad_record_fails_the_job_after_one_more_try(place):
    source = "def parse(offset, line):\n    yield int(line), 1\njob = Job(mapper=parse)"
    run = Run(place, source, "4\nx\n6\n")
    assert re.search(r"int\(line\).*-in:2: 'x'.*This was attempt_\S+_m_0+_1", run.fails(), re.S)
    assert len(run.attempts(kind=MAP)) == 2
    assert not place.exists(run.output)
    run.leaves_nothing()
    failed = place.engine.failed_task(run.id)
    assert failed.task.map.split.pieces[0].file == failed.inputs[0] == run.submission.inputs[0]
    assert failed.code == run.submission.code and failed.failure.location.line == 2


@pytest.mark.parametrize("fault", ["raise OSError('flaky')", "os._exit(3)", "os.abort()"])
def test_a_failed_attempt_is_tried_again_and_counted_once(place, fault):
    source = f"""
    import resource
    class Flaky(Words):
        def cleanup(self, context):
            if context.attempt_id.endswith("m_000002_0"):
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                {fault}
    job = Job(mapper=Flaky, reducer=Total)
    """
    run = Run(place, source, settings={"map_speculative": False})
    found = counters(run.succeeds())
    assert (found["lines"], found["NUM_FAILED_MAPS"], found["TOTAL_LAUNCHED_MAPS"]) == (1500, 1, 7)
    assert word_counts(run.parts()) == expected_counts()


def test_a_process_that_always_dies_fails_the_job(place):
    run = Run(
        place, "def die(offset, line):\n    os._exit(7)\n    yield\njob = Job(mapper=die)", "a"
    )
    assert re.search("exited with status 7.*after 4 tries", run.fails(), re.S)


def test_the_budget_of_bad_records_is_for_the_whole_job(place):
    source = "def parse(offset, line):\n    yield int(line), 1\njob = Job(mapper=parse)"
    text = "".join("x\n" if n % 1200 == 5 else f"{n:04}\n" for n in range(3000))
    run = Run(place, source, text, settings={"max_bad_records": 3})
    assert run.succeeds().bad_records == 3
    saved = [content for name, content in run.parts().items() if name.startswith("_bad/")]
    assert len(saved) == 3
    message = Run(place, source, text, settings={"max_bad_records": 2}).fails()
    assert "met 3 bad records, and --max-bad-records allows 2" in message


def test_slow_imports_and_slow_records_are_no_stall(embedded):
    source = """
    if "/code/" in __file__:
        time.sleep(2.5)
    def slow(offset, line):
        time.sleep(0.5)
        yield from ()
    job = Job(mapper=slow)
    """
    Run(embedded, source, "a\n" * 8, settings={"timeout_ms": 2000}).succeeds()


@pytest.mark.parametrize("stall", ["while True: pass", "re.match('(a*)*b', 'a' * 99)"])
def test_a_task_without_progress_is_ended(embedded, stall):
    source = f"""
    import re
    def stuck(offset, line):
        if line == "trap":
            {stall}
        yield line, 1
    job = Job(mapper=stuck)
    """
    run = Run(embedded, source, "fine\ntrap\nfine\n", settings={"timeout_ms": 1500})
    message = run.fails()
    assert "mapreduce.task.timeout" in message and "trap" in message
    assert "in stuck" in run.log()
    assert len(run.attempts(kind=MAP)) == 1


@pytest.mark.parametrize("hog", ["hog()", "os.system(f'{sys.executable} -c \"{HOG}\"')"])
def test_runaway_memory_ends_the_task_and_not_the_worker(place, hog):
    source = f"""
    HOG = "import time; held = b'x' * (300 << 20); time.sleep(99)"
    def hog():
        exec(HOG)
    def greedy(offset, line):
        yield {hog}, 1
    job = Job(mapper=greedy)
    """
    message = Run(place, source, "a\n", settings={"map_memory_mb": 128}).fails()
    assert "budget is 128 MB" in message and "mapreduce.map.memory.mb" in message
    Run(place, text="a\n").succeeds()


def test_a_gigabyte_of_values_for_one_key_fits_a_budget_of_256_mb(embedded):
    source = """
    def large(offset, line):
        yield "hot", b"%8d" % offset * 90_000
    def size(key, values):
        yield key, sum(map(len, values))
    job = Job(mapper=large, reducer=size)
    """
    run = Run(embedded, source, settings={"map_memory_mb": 256, "reduce_memory_mb": 256})
    run.succeeds()
    assert run.parts() == {"part-r-00000": b"hot\t1080000000\n"}


def test_a_job_killed_while_reducing_leaves_nothing(place):
    source = """
    import subprocess
    class Spawns(Total):
        def setup(self, context):
            if context.task_index:
                child = subprocess.Popen(["sleep", "999"])
                Path(context.params["gate"], f"child {context.attempt_id} {child.pid}").touch()
            super().setup(context)
    job = Job(mapper=Words, reducer=Spawns)
    """
    run = Run(place, source, hold=["reduce-1"], settings={"reducers": 2})
    [child, *_] = run.await_arrivals("child").values()
    wait_for(lambda: run.attempts(kind=REDUCE, state=Attempt.SUCCEEDED))
    assert place.leftovers(run.id)
    assert place.engine.kill(run.id).state == JobStatus.KILLED
    run.leaves_nothing()
    wait_for(lambda: is_gone(child))
    assert not place.exists(run.output)


def test_overwriting_swaps_on_success_only(place):
    first = Run(place, settings={"reducers": 4})
    first.succeeds()
    second = Run(place, settings={"reducers": 2}, output=first.output, overwrite=True)
    second.succeeds()
    parts = second.parts()
    assert len(parts) == 2
    source = "def broken(offset, line):\n    yield 1 / 0, 1\njob = Job(mapper=broken)"
    Run(place, source, output=first.output, overwrite=True).fails()
    assert second.parts() == parts


def test_of_two_jobs_with_one_output_the_later_fails(place):
    slower = Run(place, text="slower\n", hold=["map"])
    Run(place, text="faster\n", output=slower.output).succeeds()
    slower.release("map")
    assert "could not be published" in slower.fails()
    assert slower.parts() == {"part-r-00000": b"faster\t1\n"}
    slower.leaves_nothing()


def test_a_small_job_does_not_wait_for_one_that_fills_every_slot(place):
    large = Run(place, hold=["map"])
    large.await_arrivals("map", 2)
    Run(place, text="small\n").succeeds()
    large.release("map")
    large.succeeds()


def test_a_package_is_named_before_any_map_unless_some_worker_has_it(on_cluster, monkeypatch):
    packages = on_cluster.folder / "site-packages"
    packages.mkdir()
    (packages / "only_here.py").write_text("ANSWER = 42")
    monkeypatch.syspath_prepend(packages)
    run = Run(on_cluster, "import only_here\njob = Job(mapper=Words)")
    assert re.search("`only_here`.*--requirements.*on node", run.fails(), re.S)
    assert not run.attempts(kind=MAP)

    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)
        on_cluster.cluster.restart("worker", "node3")
    try:
        run = Run(on_cluster, "import only_here\njob = Job(mapper=Words, reducer=Total)")
        run.succeeds()
        assert word_counts(run.parts()) == expected_counts()
        assert {attempt.node for attempt in run.attempts(state=Attempt.SUCCEEDED)} == {"node3"}
    finally:
        on_cluster.cluster.restart("worker", "node3")


def wheel_of_answer(place):
    with zipfile.ZipFile(place.folder / "answer-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("answer.py", "ANSWER = 42")
        info = "answer-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    (place.folder / "needs.txt").write_text("# ours\n./answer-1.0-py3-none-any.whl\n")
    return read_requirements(place.folder / "needs.txt")


def test_a_worker_on_which_pip_fails_is_passed_over(on_cluster, monkeypatch):
    cluster, requirements = on_cluster.cluster, wheel_of_answer(on_cluster)
    requirements.text += "# Not what another test has installed.\n"
    with monkeypatch.context() as patch:
        patch.setenv("PIP_CONSTRAINT", str(on_cluster.folder / "missing.txt"))
        cluster.restart("worker", "node2")
    try:
        for node in ("node3", "node4"):
            cluster.stop("worker", node)
        run = Run(on_cluster, requirements=requirements, hold=["map"])
        [passed_over] = wait_for(lambda: run.attempts(state=Attempt.KILLED))
        assert passed_over.node == "node2" and "pip could not" in passed_over.result.failure.message
        run.release("map")
        run.succeeds()
        assert word_counts(run.parts()) == expected_counts()
    finally:
        cluster.restart("worker", "node2")


def test_requirements_come_from_a_local_wheel_and_are_cached(place):
    source = """
    def ask(offset, line):
        import answer
        yield answer.ANSWER, (answer.__file__, os.stat(answer.__file__).st_mtime_ns)
    job = Job(mapper=ask)
    """
    requirements = wheel_of_answer(place)
    installed = {}
    while True:  # Until some worker has run it twice.
        run = Run(place, source, "a\n", requirements=requirements)
        run.succeeds()
        answer, path, modified = run.parts()["part-m-00000"].split(b"\t")
        assert answer == b"42"
        if path in installed:
            break
        installed[path] = modified
        assert len(installed) <= len(place.engine.workers())
    assert installed[path] == modified
    assert re.search("answer.*--requirements", Run(place, source, "a\n").fails(), re.S)


def test_requirements_that_cannot_be_installed_fail_with_what_pip_said(embedded):
    (embedded.folder / "needs.txt").write_text("--no-index\nnot-anywhere==1\n")
    run = Run(embedded, requirements=read_requirements(embedded.folder / "needs.txt"))
    assert re.search("pip could not install.*not-anywhere", run.fails(), re.S)
