"""`mrctl submit` with a cluster."""

import json
import os
import random
import resource
import shlex
import signal
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from pyhdfs_lite.paths import STAGING
from tests.submit.helper import (
    ANSWER,
    GATED,
    WORDCOUNT,
    counter,
    mrctl,
    parts,
    refused,
    start_gated,
    submitted,
    wait_for,
    write,
)

pytestmark = pytest.mark.slow
DFS = [Path(sys.executable).with_name("dfs")]


def dfs(*arguments):
    return mrctl(*arguments, program=DFS).stdout


def stored_files(cluster):
    staged = cluster.client.walk(STAGING) if cluster.client.exists(STAGING) else []
    return {each.path for each in [*cluster.client.walk("/"), *staged] if not each.is_dir}


def test_the_tutorial_works_as_typed(mr_cluster):
    Path("words.dat").write_text(Path("input/1.txt").read_text() + Path("input/2.txt").read_text())
    dfs("-put", "words.dat", "/Demo/WordCount/")
    arguments = ["submit", WORDCOUNT, "/Demo/WordCount/words.dat", "/Demo/WordCount/out"]
    told = mrctl(*arguments).stderr
    assert "runs on the cluster" in told and "in the store at /Demo/WordCount/out" in told
    assert dfs("-cat", "/Demo/WordCount/out/pa*") == ANSWER
    assert "already exists in the store" in refused(*arguments)
    mrctl(*arguments, "--overwrite")
    refused(*arguments[:-1], "/Demo", "--overwrite")
    assert mr_cluster.client.exists("/Demo/WordCount/words.dat")


def test_local_paths_are_copied_in_and_out_and_nothing_is_left(mr_cluster):
    before = stored_files(mr_cluster)
    told = mrctl("submit", WORDCOUNT, "./input", Path("deep/out").absolute().as_uri()).stderr
    assert "runs on the cluster" in told and "on this machine, in" in told
    assert parts("deep/out") == ANSWER and os.path.exists("deep/out/_SUCCESS")
    assert os.listdir("deep") == ["out"]
    assert mrctl("jobs", "--limit", 1).stdout.split()[-1] == os.path.abspath("deep/out")
    wait_for(lambda: stored_files(mr_cluster) <= before)
    assert not list(mr_cluster.client.trash())

    mrctl("submit", WORDCOUNT, "./input/1.txt", "./deep/out", "--overwrite")
    assert parts("deep/out") == "Bye\t1\nHello\t1\nWorld\t2\n"


def test_a_failed_job_keeps_no_copy_of_local_input_and_is_replayed_from_the_original(mr_cluster):
    before = stored_files(mr_cluster)
    write({"bad.py": "from mrcluster import Job\njob = Job(mapper=lambda k, v: [(int(v), 1)])"})
    command = refused("submit", "bad.py", "./input/1.txt", "/out").partition("here: mrctl ")[2]
    wait_for(lambda: stored_files(mr_cluster) <= before)
    assert "1.txt:1: " in refused(*command.split()[:2])
    write({"input/1.txt": "1\n"})
    assert "changed after the job was submitted" in refused(*command.split()[:2])


def test_an_output_that_cannot_be_copied_out_stays_in_the_store(mr_cluster):
    process, _ = start_gated("./input/1.txt", "./out", "--json")
    write({"out/mine.txt": "mine", "open": ""})
    printed, errors = process.communicate()
    report = json.loads(printed)
    assert report["state"] == "FAILED" and f"dfs get {report['output']} " in report["error"]
    assert process.returncode == 1 and os.listdir("out") == ["mine.txt"]
    dfs(*shlex.split(errors.rpartition("with: dfs ")[2]))
    assert parts("NEW_FOLDER") == "Hello World Bye World\t1\n"


def test_a_path_that_is_only_local_gets_the_command_that_works(mr_cluster):
    write({"my notes": "Bye\n"})
    message = refused("submit", WORDCOUNT, "input", "my notes", "out")
    assert f"{mr_cluster.client.home}/input does not exist in the store" in message
    mrctl(*shlex.split(message.splitlines()[-1])[1:])
    assert dfs("cat", "out/part-*") == ANSWER.replace("Bye\t1", "Bye\t2")
    assert "dfs put" in refused("submit", WORDCOUNT, "/nowhere/at/all", "/out")


def test_local_runs_here_and_can_read_the_store(mr_cluster):
    dfs("put", "input/2.txt", "/2.txt")
    told = mrctl("submit", "--local", WORDCOUNT, "input/1.txt", "dfs:///2.txt", "out").stderr
    assert "runs on this machine" in told and parts("out") == ANSWER


def test_hdfs_paths_are_in_the_store(mr_cluster):
    dfs("put", "input", "/in")
    mrctl("submit", WORDCOUNT, "hdfs://old:8020/in/1.txt,hdfs:///in/2.txt", "hdfs://old/out")
    assert dfs("cat", "/out/part-*") == ANSWER


def test_a_stopped_cluster_and_an_unknown_job_point_to_local(make_mr_cluster):
    cluster = make_mr_cluster(nodes=1)
    assert "add --local" in refused("job", 7)
    cluster.kill("namenode")
    for arguments in (["submit", WORDCOUNT, "input", "out"], ["check", WORDCOUNT, "input"]):
        assert "give --local" in refused(*arguments)


def test_a_wrong_token_is_named(mr_cluster):
    env = {**os.environ, "MRCLUSTER_TOKEN": "wrong"}
    message = refused("submit", WORDCOUNT, "./input", "./out", env=env)
    assert "token was refused" in message and "mrctl env" in message


def test_a_detached_job_is_followed_and_another_is_killed(mr_cluster):
    write({"gated.py": GATED})
    detach = ["submit", "gated.py", "./input/1.txt", "--detach", "-D", f"gate={Path.cwd()}"]
    assert "dfs get" in refused(*detach, "./out", code=2)
    kept, doomed = (mrctl(*detach, output).stdout.strip() for output in ("/kept", "/doomed"))
    assert mrctl("jobs", "--limit", 2).stdout.count("RUNNING") == 2
    mrctl("kill", doomed)
    Path("open").touch()
    assert json.loads(mrctl("job", kept, "--wait", "--json").stdout)["state"] == "SUCCEEDED"
    assert "was killed" in refused("job", doomed, "--wait")
    assert [each.name for each in mr_cluster.client.listdir("/")] == ["kept"]


def test_ctrl_c_ends_the_job(mr_cluster):
    before = stored_files(mr_cluster)
    process, task = start_gated("./input", "/out")
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert process.returncode == 130 and "was killed" in errors
    wait_for(lambda: not psutil.pid_exists(task) and stored_files(mr_cluster) <= before)


def test_a_waiting_submit_outlasts_a_restart_of_the_coordinator(mr_cluster):
    process, _ = start_gated("./input/1.txt", "./out")
    assert any("runs on the cluster" in line for line in process.stderr)
    mr_cluster.kill("coordinator")
    try:
        assert any("waiting for the coordinator" in line for line in process.stderr)
    finally:
        mr_cluster.start()
    Path("open").touch()
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    assert parts("out") == "Hello World Bye World\t1\n"


def test_a_submit_that_gives_up_says_how_to_follow_the_job(make_mr_cluster):
    cluster = make_mr_cluster(nodes=1, settings={"engine.retry_s": 1})
    process, _ = start_gated("./input/1.txt", "/out")
    cluster.kill("coordinator")
    _, errors = process.communicate()
    assert process.returncode == 1 and "Cannot reach the coordinator" in errors
    cluster.start()
    Path("open").touch()
    mrctl(*shlex.split(errors.rpartition("To follow it: mrctl ")[2]))
    assert dfs("cat", "/out/part-*") == "Hello World Bye World\t1\n"


def test_thousands_of_local_files_under_a_low_limit_of_open_files(mr_cluster):
    write({f"many/{number}": "word\n" for number in range(3000)})
    limit = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))  # noqa: E731
    mrctl("submit", WORDCOUNT, "./many", "./out", "--reducers", 70, preexec_fn=limit)
    assert parts("out") == "word\t3000\n"


def test_200_mib_on_four_nodes_through_a_stop_and_a_start():
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefgh", k=chance.randint(30, 90))) for _ in range(5000)]
    line_bytes, mebibyte = 512, ""
    while len(mebibyte) < 1 << 20:
        mebibyte += " ".join(chance.choices(words, k=5)).ljust(line_bytes - 1) + "\n"
    # The first line shifts the others, so that lines straddle the ends of blocks.
    text = ("first\n" + mebibyte * 200)[: 200 << 20]
    Path("big.txt").write_text(text)
    expected = sorted(f"{word}\t{count}" for word, count in Counter(text.split()).items())
    write({"plain.py": WORDCOUNT.read_text().replace("combiner=total, ", "")})

    mrctl("up", "--nodes", 4)
    try:
        dfs("put", "big.txt", "/big.txt")
        blocks = json.loads(dfs("fsck", "/big.txt", "--json"))["files"][0]["blocks"]
        assert [block["size"] / (1 << 20) for block in blocks] == [64, 64, 64, 8]
        assert all(len(set(block["nodes"])) == 3 for block in blocks)
        for job, combines in ((WORDCOUNT, True), ("plain.py", False)):
            report = submitted(job, "/big.txt", "/out", "--overwrite")
            assert counter(report, "DATA_LOCAL_MAPS") == counter(report, "TOTAL_LAUNCHED_MAPS") >= 4
            assert bool(counter(report, "COMBINE_INPUT_RECORDS")) == combines
            assert sorted(dfs("-cat", "/out/pa*").splitlines()) == expected

        mrctl("down")
        for paths in (["/big.txt", "/again"], ["./input", "./again"]):
            assert "mrctl up" in refused("submit", WORDCOUNT, *paths)
        assert not os.path.exists("again")
        mrctl("up")
        assert sorted(dfs("-cat", "/out/pa*").splitlines()) == expected
        assert len(json.loads(mrctl("jobs", "--json").stdout)) == 2
    finally:
        mrctl("down")
        os.remove("big.txt")
