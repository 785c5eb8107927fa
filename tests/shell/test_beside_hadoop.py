"""The same commands through Hadoop's shell and through `dfs`; and Hadoop as a WebHDFS client.

Hadoop's shell runs twice. Over WebHDFS it sees the same attributes as `dfs`, so the output must be
the same. On its local file system none of our code takes part, which checks outcomes and trees.
"""

import gzip
import random
import re
import shlex
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from tests.shell.helpers import ODD_NAMES, dfs, local_tree, make_tree, store_tree

pytestmark = pytest.mark.slow

LOCAL_FILES = {
    "one.txt": b"one\n",
    "two.txt": b"two\n" * 320,
    "tree/a.txt": b"a\n" * 1024,
    "tree/.hidden": b"h",
    "tree/empty": b"",
    "tree/sub/b.log": b"b\n" * 700_000,
    "tree/void": None,
    "packed.gz": gzip.compress(b"first\n", mtime=0) + gzip.compress(b"second\n", mtime=0),
}

# @ is a directory in the store, and ~ a local one.
SCRIPT = """
mkdir @/d @/e
mkdir @/d
mkdir @/x/y
mkdir -p @/p/q/r @/d
put ~/one.txt @/f
put ~/two.txt @/f
put -f ~/two.txt @/f
mkdir -p @/f
put ~/one.txt ~/two.txt @/d
put ~/one.txt ~/two.txt @/f
put ~/one.txt ~/two.txt @/nowhere
put ~/one.txt @/x/y
put ~/missing ~/packed.gz @/d
put ~/tree @
put ~/tree @
put -f -t 2 ~/tree @
put ~/tree @/renamed
put ~/tree @/f
put ~/one.txt ~/two.txt @/e/
put - @/piped
put - @/piped
copyFromLocal -d ~/one.txt @/copied
ls @
ls @/tree @/f @/missing
ls -R @/tree
ls -C @/tree
ls -d @/tree @/f
ls -h -R @/tree
ls -S @/d
ls -r -C @/tree
ls @/tree/void
ls '@/{d,e}/*.txt'
ls '@/[de]'
ls '@/tree/[^a]*'
ls '@/no*'
ls -z @
cat @/f @/d/one.txt
cat '@/d/*.txt' @/missing @/piped
cat @/d
cat
text @/d/packed.gz @/d/one.txt
head @/tree/a.txt
head @/d/one.txt
head @/d
tail @/tree/sub/b.log
tail @/d/one.txt
du @/tree
du -s @/tree @/f
du -h @/tree
du -v -s -h @/d
du @/missing
count @/tree @/f
count -h -v @/tree
count -q -v @/tree
count -u @/tree
stat '%n %b %F %r %o %u %g %a %A %%' @/f @/d
stat @/f
stat %n @/missing
test -e @/f
test -e @/missing
test -d @/d
test -d @/f
test -f @/f
test -s @/f
test -s @/tree/empty
test -z @/tree/empty
test -z @/f
find @/tree
find @ -name '*.txt'
find @/tree -iname 'A.*' -a -print0
find @/missing
touchz @/zero
touchz @/zero
touchz @/f
touchz @/d
touchz @/x/y
touch @/touched
touch -c @/untouched
touch -t 20200102:030405 @/d/two.txt
touch -m -t 20210102:030405 @/d/one.txt
stat '%Y %n' '@/d/*.txt'
ls -t -C '@/d/*.txt'
appendToFile ~/one.txt ~/two.txt @/f
appendToFile ~/one.txt @/appended
appendToFile - @/appended
cat @/appended
cp @/f @/f2
cp @/f @/f2
cp -f @/piped @/f2
cp @/tree @/p
cp -p @/d/one.txt @/kept
stat %Y @/kept
cp '@/d/*.txt' @/p/q
cp @/f @/f2 @/zero
cp @/missing @/d
cp @/p @/p/q
cp @/f @/f
mv @/f2 @/f3
mv @/f3 @/f
mv @/f3 @/d
mv @/zero @/touched @/e
mv @/renamed @/moved
mv @/moved @/moved/sub
mv @/moved @/x/y
mv @/missing @/d
mv '@/e/*.txt' @/d
setrep 2 @/d
setrep 1 @/piped
setrep 0 @/f
chmod 640 @/f
chmod -R g+w,o-r @/e
stat '%a %r %n' @/f @/e '@/e/*' @/d/one.txt
get @/f ~/got
get @/f ~/got
get -f @/piped ~/got
get @/tree ~/fetched
get '@/d/*.txt' ~/fetched
get @/f @/piped ~/got
get @/missing ~/never
get @/f ~/no/where
copyToLocal @/piped ~/fetched
getmerge @/tree ~/merged
getmerge -nl @/tree ~/merged-nl
getmerge -nl -skip-empty-file @/tree ~/merged-nl
getmerge '@/d/*.txt' ~/merged-glob
getmerge @/missing ~/never
rmdir @/d
rmdir --ignore-fail-on-non-empty @/d
rmdir @/f
rmdir @/tree/void @/missing
rm @/d
rm @/missing
rm -f @/missing
rm -skipTrash @/copied '@/e/*.txt'
rm -r -skipTrash @/moved
rm -R -f -skipTrash @/p/q @/missing
ls -R @
frobnicate @
""".strip().splitlines()

# These fail on both sides, in other words.
WORDED_DIFFERENTLY = {"put ~/tree @/f", "cp @/p @/p/q", "cp @/f @/f", "mv @/moved @/moved/sub"}


def play(run, top, local):
    make_tree(local, LOCAL_FILES)
    results = {}
    for number, line in enumerate(SCRIPT):
        name, *words = shlex.split(line)
        words = [word.replace("@", str(top)).replace("~", str(local)) for word in words]
        result = run(f"-{name}", *words, stdin=b"from stdin\n")
        texts = result.data.decode("latin-1"), result.err
        out, err = (text.replace(str(top), "@").replace(str(local), "~") for text in texts)
        out = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?", "TIME", out)
        reasons = re.findall(rf"^{name}: .*': ([^:`\n]+)", err, re.M)
        code = 2 if result.code == -1 else result.code
        results[number, line] = code, out, None if line in WORDED_DIFFERENTLY else reasons
    return results, local_tree(local)


@pytest.fixture(scope="module")
def ours(cluster, tmp_path_factory):
    cluster.client.mkdir("/ours")
    results, local = play(
        partial(dfs, code=None),
        "/ours",
        tmp_path_factory.mktemp("ours"),
    )
    return results, local, store_tree(cluster.client, "/ours")


def differences(left, right):
    return {
        key: (left.get(key), right.get(key))
        for key in left | right
        if left.get(key, ...) != right.get(key, ...)
    }


def test_output_and_trees_match_hadoops_shell_over_webhdfs(cluster, hadoop, ours, tmp_path):
    cluster.client.mkdir("/theirs")
    remote = ["-fs", cluster.webhdfs_url, "-D", "dfs.blocksize=64m"]
    results, local = play(
        partial(hadoop.run, "fs", *remote),
        "/theirs",
        tmp_path,
    )
    assert differences(results, ours[0]) == {}
    assert differences(local, ours[1]) == {}
    assert differences(store_tree(cluster.client, "/theirs"), ours[2]) == {}


def test_outcomes_and_trees_match_hadoops_shell_on_its_own_file_system(hadoop, ours, tmp_path):
    top = tmp_path / "top"
    top.mkdir()
    results, local = play(partial(hadoop.run, "fs"), top, tmp_path / "local")
    codes = [{key: each[key][0] for key in results} for each in (results, ours[0])]
    assert differences(*codes) == {}
    assert differences(local, ours[1]) == {}
    assert differences(local_tree(top), ours[2]) == {}


def test_hadoop_reads_space_and_checksums(cluster, client, hadoop, root):
    client.write_bytes(f"{root}/a", b"same")
    client.write_bytes(f"{root}/b", b"same")
    client.write_bytes(f"{root}/c", b"else")
    url = cluster.webhdfs_url
    lines = hadoop.run("fs", "-checksum", f"{url}{root}/*").out.splitlines()
    a, b, c = (line.split("\t")[1:] for line in lines)
    assert a == b != c
    theirs, ours = hadoop.run("fs", "-df", f"{url}/").out, dfs("df").out
    assert theirs.split()[:5] == ours.split()[:5]
    assert int(theirs.split()[6]) == pytest.approx(int(ours.split()[6]), rel=0.2)
    refused = hadoop.run("fs", "-truncate", "1", f"{url}{root}/a")
    assert refused.code and "not supported" in refused.err
    assert client.read_bytes(f"{root}/a") == b"same"


def test_hadoop_pages_through_a_large_directory(cluster, hadoop, root):
    import pyhdfs_lite

    names = [f"{root}/{number:04}+%41" for number in range(2100)]
    pyhdfs_lite.connect().pipe(dict.fromkeys(names, b""))
    assert (
        hadoop.run("fs", "-fs", cluster.webhdfs_url, "-ls", "-R", "-C", root).out.split() == names
    )


def test_odd_names_round_trip_through_hadoop(cluster, client, hadoop, root):
    # Hadoop's own Path class refuses a colon in a name.
    names = [name for name in ODD_NAMES if ":" not in name]
    for name in names:
        client.write_bytes(f"{root}/from/{name}", name.encode())
    result = hadoop.run("fs", "-fs", cluster.webhdfs_url, "-cp", f"{root}/from", f"{root}/to")
    assert result.code == 0, result.err
    assert store_tree(client, f"{root}/to") == {name: name.encode() for name in names}


def test_a_java_word_count_over_webhdfs_agrees_with_ours(cluster, client, hadoop, root):
    rng = random.Random(1)
    words = [f"w{number}" for number in range(500)] + ["é", "日本"]
    texts = ["".join(" ".join(rng.choices(words, k=9)) + "\n" for _ in range(3000)) for _ in "ab"]
    for number, text in enumerate(texts):
        with client.create(f"{root}/in/{number}.txt", block_size=50_000) as writer:
            writer.write(text.encode())
    url = cluster.webhdfs_url + root
    result = hadoop.run("wordcount", f"{url}/in", f"{url}/java")
    assert result.code == 0, result.err
    job = Path(__file__).parents[2] / "examples" / "wordcount.py"
    cluster.mrctl("submit", job, f"{root}/in", f"{root}/ours")
    counts = sorted(Counter("".join(texts).split()).items())
    expected = "".join(f"{word}\t{count}\n" for word, count in counts).encode()
    assert store_tree(client, f"{root}/java") == {"_SUCCESS": b"", "part-r-00000": expected}
    assert client.read_bytes(f"{root}/ours/part-r-00000") == expected
