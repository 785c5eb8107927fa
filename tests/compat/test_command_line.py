"""`mrctl streaming` as people paste it, and both kinds of job on a cluster."""

import json
import shlex
import shutil
import socket
from collections import Counter
from pathlib import Path

import pytest

from tests.compat.helpers import TEXT, mrctl, output_of, write

pytestmark = pytest.mark.slow
CONF = """<configuration>
<property><name>my.mark</name><value>!</value></property>
</configuration>"""


def streaming(folder, line, **options):
    return mrctl(folder, "streaming", *shlex.split(line), **options)


def test_a_pasted_command_line_runs(tmp_path):
    write(tmp_path, a_txt="b 2\n", b_txt="a 10\n", c_txt="a 9\n", job_xml=CONF, one_txt="")
    write(tmp_path, r_sh='test -f one.txt -a -f uno && sed "s/$/$my_mark$MORE/"')
    done = streaming(
        tmp_path,
        """hadoop jar /opt/hadoop-streaming-3.3.6.jar -conf job.xml -D mapred.reduce.tasks=5
        -Dmapred.job.name='my job' -jobconf mapreduce.map.java.opts=-Xmx1g -files one.txt#uno
        -input a.txt,b.txt -input c.txt --output out -file one.txt r.sh -numReduceTasks 2
        -mapper "awk '{ print $1 }' -" -reducer r.sh -cmdenv 'MORE=x y' -verbose --json""",
    )
    assert json.loads(done.stdout)["name"] == "my job"
    parts = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert parts == {"part-00000": "a!x y\na!x y\n", "part-00001": "b!x y\n", "_SUCCESS": ""}


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ("-inputreader StreamXmlRecord", "-inputreader"),
        ("-io typedbytes", "typedbytes"),
        ("-reduce cat", "-reducer"),
        ("-input hdfs:///data", "no cluster is set up"),
    ],
)
def test_wrong_usage_is_named(more, named, tmp_path):
    write(tmp_path, in_txt="a\n")
    done = streaming(tmp_path, f"-input in.txt -output out -mapper cat {more}", check=False)
    assert (done.returncode, named in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


def test_on_a_cluster(mr_cluster, tmp_path):
    store = mr_cluster.client
    store.write_bytes("/data/in.txt", TEXT.encode())
    store.write_bytes("/lib/map.sh", b"tr -s ' ' '\\n' | sed '/^$/d; s/.*/LongValueSum:&\\t1/'")
    streaming(
        tmp_path,
        "-input hdfs://old-namenode:8020/data -output hdfs:///counts -files hdfs:///lib/map.sh#m "
        "-mapper m -reducer aggregate -numReduceTasks 2",
    )
    counts = sorted(Counter(TEXT.split()).items())
    found = b"".join(store.read_bytes(f"/counts/part-0000{n}") for n in range(2)).decode()
    assert sorted(found.splitlines()) == [f"{word}\t{count}" for word, count in counts]

    shutil.copy(Path(__file__).with_name("jobs") / "features.py", tmp_path)
    mrctl(tmp_path, "submit", "features.py:WordCount", "/data", "./out")
    expected = sorted(f"{json.dumps(word)}\t{count}" for word, count in counts)
    assert output_of(tmp_path / "out").decode().splitlines() == expected

    write(tmp_path, old_py="#!/usr/bin/env python9\n")
    done = streaming(tmp_path, "-input /data -output /no -mapper old.py --json", check=False)
    assert done.returncode == 1 and not store.exists("/no")
    assert "`python9`" in done.stderr and socket.gethostname() in done.stderr
    job = json.loads(mrctl(tmp_path, "job", json.loads(done.stdout)["id"], "--json").stdout)
    [attempt] = [each for each in job["attempts"] if each["kind"] == "MAP"]
    assert attempt["node"] in done.stderr
