"""Each example against an independent answer, embedded and on a cluster with small blocks."""

import csv
import json
import random
import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pytest

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data"), random.Random(5)

    def write(name, lines):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("".join(f"{line}\n" for line in lines))

    words = [f"{rng.choice(['w', 'Wé', '日本'])}{number}" for number in range(300)]
    for name in "abc":
        picks = (rng.choices(words, range(300), k=rng.randrange(6)) for _ in range(400))
        write(f"text/{name}.txt", map(" ".join, picks))
    write("pairs.txt", (f"{rng.choice(words)}\t{number}" for number in range(2000)))
    write("customers.csv", ["id,name", *(f'{n},"Name, {n}"' for n in range(40))])
    write("orders.csv", ["customer,item", *(f"{rng.randrange(45)},item {n}" for n in range(900))])
    times = (datetime(2020, 1, 1) + timedelta(seconds=rng.randrange(99_000)) for _ in range(700))
    write("log.txt", (f"{time.isoformat()} user{rng.randrange(9)} /page" for time in times))
    write("events.jsonl", (json.dumps({"id": rng.randrange(200), "n": n}) for n in range(800)))
    write("links.txt", (f"p{rng.randrange(50)} p{rng.randrange(60)}" for _ in range(700)))
    return root


@pytest.fixture
def submit(mr_cluster, data, tmp_path):
    """Runs an example in both places, checks that the bytes agree, and returns the parts' text."""

    def run(example, *arguments):
        outputs = []
        for place in ("--local", "--cluster"):
            out = tmp_path / place[2:]
            options = [place, "-D", "dfs.blocksize=4K", "--reducers", "3"]
            mr_cluster.mrctl(
                "submit", EXAMPLES / example, *options, *arguments, f"file:{out}", cwd=data
            )
            outputs.append({path.name: path.read_bytes() for path in sorted(out.glob("part-*"))})
        assert outputs[0] == outputs[1]
        return [part.decode() for part in outputs[0].values()]

    return run


def lines(parts):
    return "".join(parts).splitlines()


def text_lines(data):
    return [line for path in sorted(data.glob("text/*")) for line in path.read_text().splitlines()]


def counts(data):
    return Counter(" ".join(text_lines(data)).split())


@pytest.mark.parametrize("example", ["wordcount.py", "wordcount_classes.py", "wordcount_batch.py"])
def test_word_count(submit, data, example):
    expected = sorted(f"{word}\t{count}" for word, count in counts(data).items())
    assert sorted(lines(submit(example, "./text"))) == expected


def test_grep(submit, data):
    expected = [line for line in text_lines(data) if re.search(r"é2\d9", line)]
    assert expected
    assert lines(submit("grep.py", "-D", r"pattern=é2\d9", "./text")) == expected


def test_sort(submit, data):
    expected = sorted((data / "pairs.txt").read_text().splitlines(), key=lambda x: x.split("\t")[0])
    parts = submit("sort.py", "./pairs.txt")
    assert lines(parts) == expected
    assert len(parts) == 3 and all(parts)


def test_inverted_index(submit, data):
    expected = defaultdict(list)
    for path in sorted(data.glob("text/*")):
        for word in set(path.read_text().lower().split()):
            expected[word].append(path.name)
    found = (line.split("\t") for line in lines(submit("inverted_index.py", "./text")))
    assert {word: json.loads(files) for word, files in found} == expected


def test_top_k(submit, data):
    ranked = sorted(counts(data).items(), key=lambda pair: (-pair[1], pair[0]))[:7]
    assert lines(submit("top_k.py", "-D", "k=7", "./text")) == [f"{w}\t{n}" for w, n in ranked]


@pytest.mark.parametrize(
    "arguments",
    [
        ["reduce_side_join.py", "customers=./customers.csv", "orders=./orders.csv"],
        ["map_side_join.py", "--file", "customers.csv", "./orders.csv"],
    ],
    ids=["reduce side", "map side"],
)
def test_joins(submit, data, arguments):
    expected = duckdb.execute(
        """select customer::text, coalesce(name, ''), item
           from read_csv(?) orders left join read_csv(?) customers on customer = id""",
        [str(data / "orders.csv"), str(data / "customers.csv")],
    ).fetchall()
    rows = (row for part in submit(*arguments) for row in csv.DictReader(part.splitlines()))
    assert sorted((row["customer"], row["name"], row["item"]) for row in rows) == sorted(expected)


def test_sessions(submit, data):
    visits = duckdb.execute(
        """with log as (from read_csv(?, delim=' ', names=['moment', 'who', 'page'])),
           gaps as (select *, coalesce(moment - lag(moment) over (partition by who order by moment)
                    > interval 30 minutes, true)::int as fresh from log),
           visits as (select *, sum(fresh) over (partition by who order by moment) n from gaps)
           select who, min(moment), max(moment), count(*) from visits group by who, n""",
        [str(data / "log.txt")],
    ).fetchall()
    expected = [f"{who}\t{a.isoformat()}\t{b.isoformat()}\t{n}" for who, a, b, n in visits]
    assert sorted(lines(submit("sessions.py", "./log.txt"))) == sorted(expected)


def test_deduplicate(submit, data):
    firsts = {}
    for line in (data / "events.jsonl").read_text().splitlines():
        firsts.setdefault(json.loads(line)["id"], line)
    assert sorted(lines(submit("deduplicate.py", "./events.jsonl"))) == sorted(firsts.values())


def test_pagerank(submit, data):
    edges = [line.split() for line in (data / "links.txt").read_text().splitlines()]
    degrees = Counter(source for source, _ in edges)
    ranks = {page: 1.0 for edge in edges for page in edge}
    for _ in range(5):
        ranks = {
            page: 0.15 + 0.85 * sum(ranks[a] / degrees[a] for a, b in edges if b == page)
            for page in ranks
        }
    found = (line.split("\t") for line in lines(submit("pagerank.py", "./links.txt")))
    assert {page: float(rank) for page, rank in found} == pytest.approx(ranks)
