import pytest

from mrcluster.launch.options import changes_for
from pyhdfs_lite.errors import ClusterError


@pytest.mark.parametrize(
    ("key", "told"),
    [
        ("trash_minutes", "`store.trash_minutes`"),
        ("reducers", "`jobs.reducers`"),
        ("size", "`log.size`"),
        ("stor.dead_s", "`store.dead_s`"),
        ("store.ded_s", "`store.dead_s`"),
        ("job.reducers", "`jobs.reducers`"),
        ("local.nodes", "--nodes"),
        ("web.url", "--web"),
        ("jobs.map_memory_mb", "Bad value for jobs.map_memory_mb"),
    ],
)
def test_a_cluster_saves_no_key_that_nothing_reads(key, told):
    with pytest.raises(ClusterError, match=told):
        changes_for({key: "20"})


def test_each_setting_goes_to_its_section():
    assert changes_for({"fs.trash.interval": "60", "jobs.reducers": "2"}) == {
        "store": {"trash_minutes": 60},
        "jobs": {"mapreduce.job.reduces": "2"},
    }
