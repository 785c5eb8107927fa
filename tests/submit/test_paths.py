import os
from pathlib import Path

import pytest

from mrcluster.client.inputs import find_inputs
from mrcluster.client.places import Place, place_of, without_secrets
from mrcluster.client.site import Site
from mrcluster.job.errors import InputError, SettingError
from mrcluster.job.settings import JobSettings
from tests.submit.helper import write


def names(*paths, notify=lambda _: None, **settings):
    found = find_inputs(Site(), paths, (), JobSettings(**settings), notify)
    return [file.name for file in found]


@pytest.mark.parametrize(
    ("given", "kind", "path"),
    [
        ("in", "store", "in"),
        ("/in", "store", "/in"),
        (".hidden", "store", ".hidden"),
        ("09:30 a.txt", "store", "09:30 a.txt"),
        ("dfs:///in", "store", "///in"),
        (".", "local", "."),
        ("./in", "local", "./in"),
        ("../in", "local", "../in"),
        ("~/in", "local", os.path.expanduser("~/in")),
        (Path("/in"), "local", "/in"),
        ("file:in", "local", "in"),
        ("file:/in", "local", "/in"),
        ("file:///a%20b", "local", "/a b"),
        ("file://localhost/in", "local", "/in"),
        ("s3://bucket/key", "url", "s3://bucket/key"),
    ],
)
def test_what_a_path_means_on_a_cluster(given, kind, path):
    assert place_of(given, embedded=False) == Place(kind, path)


@pytest.mark.parametrize("given", ["", "file:", "file://input/1.txt"])
def test_a_path_that_could_mean_anything_is_refused(given):
    with pytest.raises(SettingError):
        place_of(given, embedded=True)


def test_a_url_is_shown_without_its_secrets():
    assert without_secrets("https://me:pass@host/a.gz?signature=x") == "https://host/a.gz"


def test_paths_keep_their_order_and_a_folder_is_read_by_name():
    write({"z.txt": "z"})
    assert names("z.txt", "./input") == ["z.txt", "input/1.txt", "input/2.txt"]


@pytest.mark.parametrize("given", ["in*/?.txt", "input/{1,2}.txt", "input/1.txt,input/2.txt"])
def test_globs_and_lists(given):
    assert names(given) == ["input/1.txt", "input/2.txt"]


@pytest.mark.parametrize("name", ["09:30 a+b[1].txt", "5%é.txt", "a,b"])
def test_a_name_that_exists_beats_a_pattern(name):
    write({name: "x", "09:30 a+b1.txt": "y", "a": "a", "b": "b"})
    assert names(name) == names(f"file:{name}") == [name]


def test_hidden_names_are_read_only_when_asked_for():
    write({"out/part-0": "a", "out/_SUCCESS": "", "out/.crc": "", "out/_bad/m-0": "x"})
    assert names("out") == names("out/*") == ["out/part-0"]
    assert names("out/_bad") == names("out/_b*/*") == ["out/_bad/m-0"]
    with pytest.raises(InputError, match="matches no files"):
        names("out/*/*")


def test_hidden_names_that_a_shell_expanded_are_skipped_with_a_word():
    write({"out/part-0": "a", "out/_bad/m-0": "x"})
    said = []
    assert names("out/_bad", "out/part-0", notify=said.append) == ["out/part-0"]
    assert "Skipping out/_bad" in said[0]


def test_a_file_that_is_named_twice_is_read_once():
    said = []
    assert names("input", "./input/1.txt", notify=said.append) == ["input/1.txt", "input/2.txt"]
    assert "read once" in said[0]


def test_folders_of_folders_are_read_but_a_mix_needs_recursive():
    write({"days/1/a": "a", "days/2/b": "b", "input/input/1.txt": "copy"})
    assert names("days") == ["days/1/a", "days/2/b"]
    with pytest.raises(InputError, match="--recursive"):
        names("input")
    assert names("input", recursive=True) == ["input/1.txt", "input/2.txt", "input/input/1.txt"]


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda: None, "no input files in odd"),
        (lambda: os.symlink("gone", "odd/link"), "odd/link is a link to nothing"),
        (lambda: os.symlink(".", "odd/loop"), "links to a folder that holds it"),
        (lambda: os.mkfifo("odd/pipe"), "odd/pipe is a pipe"),
    ],
)
def test_what_cannot_be_read_is_refused(prepare, message):
    os.mkdir("odd")
    prepare()
    with pytest.raises(InputError, match=message):
        names("odd")


def test_sources_come_in_the_jobs_order_and_all_are_needed():
    given = {"b": "input/1.txt", "a": [Path("input/1.txt")]}
    assert [f.source for f in find_inputs(Site(), given, "ab", JobSettings())] == ["a", "b"]
    with pytest.raises(SettingError, match="a=PATH b=PATH c=PATH"):
        find_inputs(Site(), given, "abc", JobSettings())
