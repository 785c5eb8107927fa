"""What is particular to a run inside the caller's process."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from mrcluster.job.errors import MRClusterError
from mrcluster.launch.embedded import EmbeddedEngine
from mrcluster.launch.process import MRCTL
from mrcluster.proto.job_pb2 import JobStatus
from pyhdfs_lite.settings import Settings
from tests.runtime.harness import Embedded, Run, is_gone, wait_for

pytestmark = pytest.mark.slow

# It has no main guard.
SCRIPT = """
import sys
from pathlib import Path
from mrcluster.launch.embedded import EmbeddedEngine
from tests.runtime.harness import Embedded, Run, expected_counts, word_counts
folder = Path(sys.argv[1])
print("the script starts", flush=True)
place = Embedded(EmbeddedEngine(folder / "home"), folder / "home", folder)
"""


def start_script(folder, rest):
    (folder / "script.py").write_text(SCRIPT + rest)
    return subprocess.Popen(
        [sys.executable, "-W", "error", folder / "script.py", folder],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_a_script_runs_once_and_never_imports_grpc_or_arrow(tmp_path):
    rest = """
run = Run(place)
run.succeeds()
assert word_counts(run.parts()) == expected_counts()
print({"grpc", "pyarrow"} & set(sys.modules))
"""
    assert start_script(tmp_path, rest).communicate()[0] == "the script starts\nset()\n"
    assert not list(tmp_path.glob("home/embedded/runs/*"))


def test_later_runs_share_a_zygote_unless_what_it_inherits_has_changed(tmp_path):
    rest = """
import os, resource
place.engine.close()
source = '''
import resource
def look(offset, line):
    yield os.getppid(), f"{os.environ['MOOD']} {resource.getrlimit(resource.RLIMIT_NOFILE)[0]}"
job = Job(mapper=look)
'''
def limit(files):
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, 500))
os.environ["MOOD"] = "calm"
os.umask(0o022)
limit(200)
(folder / "site-packages").mkdir()
sys.path.append(str(folder / "site-packages"))
for change in (
    lambda: None,
    lambda: None,
    lambda: os.environ.update(MOOD="cross"),
    lambda: os.umask(0o077),
    lambda: limit(300),
    lambda: (folder / "site-packages/upgraded").mkdir(),
):
    place.engine = EmbeddedEngine(folder / "home")
    change()
    run = Run(place, source, "a")
    run.succeeds()
    mode = os.stat(f"{run.output}/part-m-00000").st_mode
    print(run.parts()["part-m-00000"].decode().strip(), f"{mode & 0o777:o}")
    place.engine.close()
    assert not os.listdir(folder / "home/embedded/runs")
"""
    _, *lines = start_script(tmp_path, rest).communicate()[0].splitlines()
    zygotes, seen = zip(*(line.split(maxsplit=1) for line in lines), strict=True)
    assert seen == (*["calm 200 644"] * 2, "cross 200 644", "cross 200 600", *["cross 300 600"] * 2)
    assert zygotes[0] == zygotes[1]
    assert len(set(zygotes)) == 5
    assert not any(psutil.pid_exists(int(pid)) for pid in zygotes)


@pytest.mark.parametrize("kept", [False, True])
def test_a_zygote_ends_with_its_owner_though_a_forked_child_lives_on(tmp_path, kept):
    rest = f"""
import os, psutil
place.engine.warm_up()
if {kept}:
    place.engine.close()
print(*(each.pid for each in psutil.Process().children()), flush=True)
if not os.fork():
    sys.stdin.read()
os._exit(0)
"""
    with start_script(tmp_path, rest) as script:
        script.stdout.readline()
        zygote = int(script.stdout.readline())
        wait_for(lambda: is_gone(zygote))


def test_a_submit_from_a_removed_folder_ends_in_a_message(tmp_path):
    (gone := tmp_path / "gone").mkdir()
    command = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *MRCTL, "submit", "--local"]
    ended = subprocess.run([*command, "job.py", "in", "out"], cwd=gone, capture_output=True)
    assert ended.stderr.startswith(b"Error: "), ended.stderr


def test_tasks_inherit_neither_threads_nor_grpc_nor_a_hash_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    rest = """
import threading, grpc
from concurrent.futures import ThreadPoolExecutor
server = grpc.server(ThreadPoolExecutor())
channel = grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
server.start()
grpc.channel_ready_future(channel).result()
source = '''
def look(offset, line):
    yield "grpc" in sys.modules, sys.flags.hash_randomization
job = Job(mapper=look)
'''
run = Run(place, source, "a")
with ThreadPoolExecutor() as pool:
    pool.submit(run.succeeds).result()
print(run.parts())
server.stop(0)
"""
    assert "b'False\\t0\\n'" in start_script(tmp_path, rest).communicate()[0]


@pytest.mark.parametrize("end", ["exit", "kill -9", "power cut"])
def test_a_job_ends_with_its_process_and_leaves_nothing(tmp_path, end):
    rest = """
run = Run(place, hold=["reduce"])
print(run.id, *run.await_arrivals("reduce").values(), flush=True)
input()
"""
    with (
        start_script(tmp_path, rest) as script,
        closing(EmbeddedEngine(tmp_path / "home")) as other,
    ):
        script.stdout.readline()
        job_id, task = script.stdout.readline().split()
        place = Embedded(other, tmp_path / "home", tmp_path)
        assert len(place.leftovers(job_id)) == 2
        assert other.job(job_id).activity == "running in another process"
        with pytest.raises(MRClusterError, match="in another process"):
            other.kill(job_id)
        family = psutil.Process(script.pid).children(recursive=True)
        if end == "power cut":
            for each in [psutil.Process(script.pid), *family]:
                each.suspend()
            for each in family:
                each.kill()
        if end != "exit":
            script.kill()
        assert script.communicate("\n")[0] == ""
    wait_for(lambda: all(is_gone(pid) for pid in (int(task), *(each.pid for each in family))))
    assert bool(place.leftovers(job_id)) == (end == "power cut")
    with closing(EmbeddedEngine(tmp_path / "home")) as later:
        assert later.job(job_id).state == JobStatus.KILLED
    assert not place.leftovers(job_id)


def test_only_old_folders_without_a_lock_are_taken_for_crashed_runs(tmp_path):
    runs = tmp_path / "embedded/runs"
    for name in ("starting", "crashed"):
        (runs / name).mkdir(parents=True)
    (runs / ".DS_Store").touch()
    for name in ("crashed", ".DS_Store"):
        os.utime(runs / name, (0, 0))
    with closing(EmbeddedEngine(tmp_path)) as engine:
        assert engine.jobs() == []
    assert sorted(os.listdir(runs)) == [".DS_Store", "starting"]


def test_a_process_with_many_open_files_can_run_jobs(tmp_path):
    rest = """
import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
for _ in range(1100):
    os.dup(0)
Run(place, text="a").succeeds()
"""
    assert start_script(tmp_path, rest).communicate()[0] == "the script starts\n"


def test_the_history_keeps_the_newest_jobs(tmp_path):
    Settings(tmp_path).save(engine={"history_jobs": 2})
    with closing(EmbeddedEngine(tmp_path)) as engine:
        ids = [Run(Embedded(engine, tmp_path, tmp_path), text="a").succeeds().id for _ in range(4)]
    with closing(EmbeddedEngine(tmp_path)) as engine:
        assert [job.id for job in engine.jobs()] == ids[:1:-1]
    assert ids[-1].endswith("_0004")
