"""Streaming jobs, run task by task in this process."""

import gzip
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mrcluster import JobFailedError, MRClusterError
from mrcluster.compat.streaming import Streaming, split_words
from tests.compat.helpers import TEXT, output_of, write
from tests.engine import harness
from tests.support import require

KEY_FIELDS = "org.apache.hadoop.mapred.lib.KeyFieldBased"
SCRIPTS = {
    "py": (
        """#!/usr/bin/env python3
import sys
for line in sys.stdin:
    for word in line.split():
        print(f"{word}\\t1")
""",
        """#!/usr/bin/env python3
import itertools, sys
for word, lines in itertools.groupby(sys.stdin, lambda line: line.partition("\\t")[0]):
    print(word, sum(int(line.partition("\\t")[2]) for line in lines), sep="\\t")
""",
    ),
    "awk": (
        """#!/usr/bin/awk -f
{ for (i = 1; i <= NF; i++) print $i "\\t" i }
""",
        """#!/usr/bin/awk -f
BEGIN { FS = "\\t" }
$1 "" != key { if (NR > 1) print key "\\t" all; key = $1; all = "" }
{ all = all " " $2 }
END { if (NR) print key "\\t" all }
""",
    ),
    "sh": ("#!/bin/sh\ntr -s ' ' '\\n' | sed '/^$/d'\n", "#!/bin/sh\nuniq -c\n"),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(inputs, block_size=64 << 20, reducers=None, **options):
    settings = {} if reducers is None else {"mapred.reduce.tasks": reducers}
    return harness.run(Streaming(**options).job(), inputs, settings, block_size)


def failure(inputs, **options):
    with pytest.raises(JobFailedError) as raised:
        run(inputs, **options)
    return str(raised.value)


def scripts(language):
    names = f"./map.{language}", f"./reduce.{language}"
    for name, content in zip(names, SCRIPTS[language], strict=True):
        Path(name).write_text(content)
        Path(name).chmod(0o755)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("language", SCRIPTS)
def test_a_job_gives_what_the_pipe_and_madoop_give(language, tmp_path):
    mapper, reducer = scripts(language)
    write(tmp_path, in_txt=TEXT)
    pipe = f"{mapper} < in.txt | LC_ALL=C sort | {reducer}"
    expected = subprocess.check_output(pipe, shell=True)
    assert run(TEXT, mapper=mapper, reducer=reducer).files == {"part-00000": expected}
    with harness.cramped(64):
        spread = run(TEXT, block_size=150, reducers=3, mapper=mapper, reducer=reducer)
    assert len(spread.files) == 3
    assert sorted(spread.text.splitlines()) == sorted(expected.decode().splitlines())

    madoop = shutil.which("madoop", path=os.path.dirname(sys.executable))
    require(madoop, "madoop is not installed")
    command = f"-input in.txt -output out -mapper {mapper} -reducer {reducer} -numReduceTasks 1"
    subprocess.run([madoop, *command.split()], check=True, capture_output=True)
    assert output_of(tmp_path / "out") == expected


def test_a_combiner_gets_sorted_lines_and_changes_no_result():
    mapper, reducer = scripts("py")
    plain = run(TEXT, mapper=mapper, reducer=reducer)
    combined = run(TEXT, mapper=mapper, combiner=reducer, reducer=reducer)
    assert combined.files == plain.files
    words = len(set(TEXT.split()))
    assert combined.counters["COMBINE_OUTPUT_RECORDS"] == words
    assert plain.counters["REDUCE_INPUT_RECORDS"] == len(TEXT.split())


def test_groups_are_counted_by_key_and_not_by_line():
    with harness.cramped(64):
        result = run("".join(f"k{i % 7}\t{i % 30}\n" for i in range(300)), reducer="cat")
    assert result.counters["REDUCE_INPUT_GROUPS"] == 7


def test_bytes_pass_untouched_and_sort_as_bytes():
    lines = [b"10\tx", b"9\t", b"100", b"-1\ta\tb", b"\xff\x00\xf1\t\x80", b"", b"\tv"]
    result = run(b"\n".join(lines), mapper="cat", reducer="cat")
    assert result.files["part-00000"] == b"".join(line + b"\n" for line in sorted(lines))


def test_input_lines_end_as_in_hadoop():
    result = run(b"\xef\xbb\xbfa\r\na\rb", mapper="cat", reducer="uniq -c")
    assert result.text.split() == ["2", "a", "1", "b"]


def test_a_setting_gives_a_line_without_a_value_hadoops_trailing_tab():
    properties = {"mrcluster.streaming.trailing.separator": "true"}
    result = run("a\nb\tc\n", reducer="tr \t !", properties=properties)
    assert result.text == "a!\t\nb!c\t\n"


@pytest.mark.parametrize("options", [{"reducer": "NONE"}, {"reducer": "false", "reducers": 0}])
def test_a_job_without_reducers_keeps_the_order(options):
    result = run({"1": "b\na\n", "2": "c"}, mapper="cat", **options)
    assert result.files == {"part-00000": b"b\na\n", "part-00001": b"c\n"}


def test_separators_key_fields_partitioner_and_comparator():
    properties = {
        "stream.map.output.field.separator": ".",
        "stream.num.map.output.key.fields": "2",
        "map.output.key.field.separator": ".",
        "mapred.text.key.partitioner.options": "-k1,1",
        "mapred.output.key.comparator.class": f"{KEY_FIELDS}Comparator",
        "mapred.text.key.comparator.options": "-k1,1 -k2,2nr",
        "stream.reduce.input.field.separator": "=",
        "stream.reduce.output.field.separator": "=",
        "mapred.textoutputformat.separator": "::",
    }
    text = "a.9.x.y\nb.1.z\na.100.w\na.-3.v\nb.20.u\n"
    options = {"properties": properties, "partitioner": f"{KEY_FIELDS}Partitioner", "reducers": 2}
    expected = {
        "part-00000": b"b.20::u\nb.1::z\n",
        "part-00001": b"a.100::w\na.9::x.y\na.-3::v\n",
    }
    assert run(text, mapper="cat", reducer="cat", **options).files == expected
    assert run(text, mapper="cat", combiner="cat", reducer="cat", **options).files == expected
    assert run(text, **options).files == expected


def test_keys_are_ordered_apart_from_their_separator():
    properties = {"stream.map.output.field.separator": ","}
    assert run("a b,1\na,2\n", properties=properties).text == "a\t2\na b\t1\n"


def test_aggregate():
    rows = ["LongValueSum:n\t2", "LongValueSum:n\t2", "LongValueSum:n\t-10", "LongValueMax:m\t9"]
    rows += ["LongValueMax:m\t10", "UniqValueCount:u\ta", "UniqValueCount:u\ta"]
    assert run("\n".join(rows), reducer="aggregate").text == "m\t10\nn\t-6\nu\t1\n"
    assert "'Sum:a' does not start with a function" in failure("Sum:a\t1", reducer="aggregate")
    assert "'LongValueSum:a'" in failure("LongValueSum:a\tx", reducer="aggregate")


def test_reporter_lines_count_and_the_rest_is_logged(tmp_path, capfd):
    write(
        tmp_path,
        m_sh="""while read -r line; do echo "reporter:counter:Mine,lines,2" >&2; done
echo reporter:status:fine >&2; echo reporter:counter:broken >&2; printf last >&2""",
    )
    assert run("a\nb\nc\n", mapper="m.sh").counters["lines"] == 6
    assert capfd.readouterr().err == "reporter:counter:broken\nlast\n"


def test_a_script_learns_its_file_and_the_properties_under_both_names():
    names = "map_input_file mapreduce_map_input_file mapred_task_partition my_key MINE"
    names += " mapreduce_task_ismap mapred_reduce_tasks stream_num_map_output_key_fields"
    result = run(
        {"one": "x\n", "two": ""},
        mapper=f"sh -c 'test -d $TMPDIR && echo ${names.replace(' ', ' $')}'",
        reducer="NONE",
        properties={"my.key": "a b", "stream.num.map.output.key.fields": "3"},
        variables={"MINE": "v"},
    )
    assert result.text == "one one 0 a b v true 0 3\ntwo two 1 a b v true 0 3\n"


def test_side_files_archives_and_files_that_the_command_names(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "other").mkdir()
    write(tmp_path / "src", run_sh='cat alias data/inner.txt "$1"', inner_txt="2\n")
    write(tmp_path / "other", run_sh="tac", extra_txt="3\n", first_txt="1\n")
    archive = shutil.make_archive("packed", "gztar", "src")
    result = run(
        "x\n",
        mapper=f"sh src/run.sh {tmp_path}/other/extra.txt",
        reducer="other/run.sh",
        files=["other/first.txt#alias"],
        archives=[f"{archive}#data"],
    )
    assert result.text == "3\n2\n1\n"


def test_programs_in_a_zip_run(tmp_path):
    (tmp_path / "src").mkdir()
    write(tmp_path / "src", m_py=b"#!/usr/bin/env python3\r\nprint('ok')\r\n")
    shutil.copy(shutil.which("cat"), "src/cat")
    archives = [shutil.make_archive("packed", "zip", "src") + "#app"]
    assert run("x\n", mapper="app/m.py", reducer="app/cat", archives=archives).text == "ok\n"


@pytest.mark.parametrize("command", ["m.sh", "./m.sh", "sh m.sh", "m.py", "awk -f m.awk"])
@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_script_saved_on_windows_runs_without_its_run_bit(command, mark, tmp_path):
    write(
        tmp_path,
        m_sh=mark + b"#!/bin/sh\r\nif true; then\r\necho ok\r\nfi\r\n",
        m_py=mark + b"#!/usr/bin/env python\r\nprint('ok')\r\n",
        m_awk=mark + b'{\r\nprint "ok"\r\n}\r\n',
    )
    assert run("x\n", mapper=command).text == "ok\n"


@pytest.mark.parametrize("line", ["#!/usr/bin/env python9", "#!/usr/bin/python9 -u"])
def test_a_missing_interpreter_is_named_with_the_worker(line, tmp_path):
    write(tmp_path, m_py=f"{line}\n")
    message = failure("x\n", mapper="m.py")
    assert "python9" in message and "m.py" in message and socket.gethostname() in message


def test_a_failing_script_shows_status_stderr_and_input(tmp_path):
    write(tmp_path, m_sh="seq 1000 >&2; cat >/dev/null; echo boom >&2; exit 3")
    message = failure({"data.txt": "a\nb\n"}, mapper="m.sh")
    assert "status 3" in message and "2 lines of data.txt" in message
    assert message.endswith("1000\n    boom") and "    1\n" not in message
    message = failure("b\na\n", reducer="m.sh")
    assert "partition 0 from 'a' to 'b'" in message
    assert "signal 9" in failure("a\n", mapper="sh -c 'kill -9 $$'")
    assert "sh -c" in failure("a\n", mapper="cat | sort")
    assert "no program `nonesuch`" in failure("a\n", mapper="nonesuch")
    assert "-D stream.non.zero.exit.is.failure=false" in failure("a\n", mapper="grep b")
    forgiving = {"stream.non.zero.exit.is.failure": "false"}
    assert run("a\n", mapper="grep b", properties=forgiving).text == ""


@pytest.mark.slow
def test_more_than_a_pipe_holds_flows_both_ways():
    text = "".join(f"{i:09}\n" for i in range(500_000))
    assert run(text, mapper="cat", reducer="cat").text == text
    assert run(text, mapper="cat", reducer="head -n 1").text == "000000000\n"
    noisy = "sh -c 'yes reporter:counter:g,n,1 | head -n 100000 >&2; wc -c'"
    result = run(text[:3_000_000], mapper=noisy)
    assert (result.text.strip(), result.counters["n"]) == ("3000000", 100_000)
    assert run("x" * 5_000_000, mapper="cat").text == "x" * 5_000_000 + "\n"


def test_compressed_and_lazy_output_and_reducers_without_input():
    assert run("a\n", reducer="wc -l", reducers=3).text.split() == ["1"]
    assert list(run("a\n", reducers=3, lazy_output=True).files) == ["part-00002"]
    codec = "org.apache.hadoop.io.compress.GzipCodec"
    properties = {"mapred.output.compress": "true", "mapred.output.compression.codec": codec}
    files = run({"in.gz": gzip.compress(b"b\na\n")}, properties=properties).files
    assert gzip.decompress(files["part-00000.gz"]) == b"a\nb\n"


def test_a_map_for_every_n_lines():
    result = run(
        "a\nb\nc\n",
        mapper="cat",
        reducer="NONE",
        inputformat="org.apache.hadoop.mapred.lib.NLineInputFormat",
        properties={"mapred.line.input.format.linespermap": "2"},
    )
    assert result.files == {"part-00000": b"0\ta\n2\tb\n", "part-00001": b"4\tc\n"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"inputformat": "SequenceFileAsTextInputFormat"}, "SequenceFileAsTextInputFormat"),
        ({"outputformat": "com.mine.TextOutputFormat"}, "com.mine.TextOutputFormat"),
        ({"partitioner": "org.apache.hadoop.mapred.lib.TotalOrderPartitioner"}, "TotalOrder"),
        ({"mapper": "org.apache.hadoop.mapred.lib.InverseMapper"}, "InverseMapper"),
        ({"properties": {"stream.map.output": "typedbytes"}}, "typedbytes"),
        ({"properties": {"stream.num.map.output.key.field": "2"}}, "key.fields"),
        ({"properties": {"stream.num.map.output.key.fields": "0"}}, "from 1"),
        ({"properties": {"mapred.output.value.groupfn.class": "X"}}, "groupfn"),
        (
            {
                "partitioner": f"{KEY_FIELDS}Partitioner",
                "properties": {"mapreduce.partition.keypartitioner.options": "-k1,1 -x"},
            },
            "'-x'",
        ),
    ],
)
def test_what_would_change_the_result_is_refused_by_name(options, named):
    with pytest.raises(MRClusterError, match=named):
        Streaming(**options).job()


def test_commands_are_split_as_hadoop_splits_them():
    assert split_words("""awk  '{print "a b"}' x"y z"w '' \\n""") == [
        *("awk", '{print "a b"}', "x", "y z", "w", "\\n")
    ]
