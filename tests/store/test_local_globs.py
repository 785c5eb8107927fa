from pyhdfs_lite import globs


def test_a_local_glob_means_what_it_means_in_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a1", "b1", "^1"):
        (tmp_path / name).touch()
    assert [each.path for each in globs.find_local("[^a]1")] == ["^1", "b1"]
    assert [each.path for each in globs.find_local(f"{tmp_path}/{{a,c}}?")] == [f"{tmp_path}/a1"]
