from mrcluster.launch import doctor
from pyhdfs_lite.proto.namenode_pb2 import ClusterReport


def test_replicas_on_a_silent_node_are_not_counted_as_there():
    report = ClusterReport(blocks=27)
    node = report.datanodes.add(name="node1", state="live", replicas=20)
    assert [each.text for each in doctor.blocks(report)] == ["All 27 blocks have their replicas."]
    warning = ["20 blocks have a replica on node1, which does not answer."]
    assert [each.text for each in doctor.blocks(report, {"node1"})] == warning
    node.state = "stale"
    assert [each.text for each in doctor.blocks(report)] == warning
    node.service = "decommissioned"
    assert [each.level for each in doctor.blocks(report)] == [doctor.Level.OK]


def test_nothing_is_promised_of_blocks_while_the_namenode_starts():
    [finding] = doctor.blocks(ClusterReport(blocks=2, starting=True))
    assert "not known yet" in finding.text
