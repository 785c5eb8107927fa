import pytest

from pyhdfs_lite.namenode.repair import Repair
from tests.store import simulation

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("first", range(0, 320, 80))
def test_nothing_acknowledged_is_lost_and_the_cluster_converges(first):
    assert sum(map(simulation.run, range(first, first + 80))) > 400


@pytest.mark.parametrize("seed", [322, 1219])
def test_a_leaving_node_does_not_count_as_a_second_rack(seed):
    assert simulation.run(seed)


def test_the_simulation_catches_a_namenode_that_trims_without_checking(monkeypatch):
    examine = Repair._examine

    def hasty(repair, block):
        examine(repair, block)
        for keeper in block.holders:
            if block.id in keeper.verifying:
                repair.verified(keeper, block)

    monkeypatch.setattr(Repair, "_examine", hasty)
    with pytest.raises(AssertionError, match=r"needed|lost"):
        for seed in range(1000):
            simulation.run(seed)
