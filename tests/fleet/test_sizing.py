import pytest

from houseguest.fleet import sizing
from houseguest.fleet.sizing import Node

GB = 2**30


@pytest.mark.parametrize(
    ("cpus", "memory", "sessions"), [(2, 16 * GB, 4), (64, 256 * GB, 8), (8, 2 * GB, 2), (1, 0, 1)]
)
def test_the_default_suits_the_machine(cpus, memory, sessions):
    assert sizing.local_concurrency(Node("", cpus, memory)) == sessions


@pytest.mark.parametrize(("cpus", "sessions"), [(2, 32), (16, 16)])
def test_sessions_share_as_few_browsers_as_the_cores_allow(cpus, sessions):
    assert sizing.local_sessions(32, Node("", cpus, 16 * GB)) == sessions


def test_workers_use_every_node_and_fit_the_smallest():
    nodes = [Node("big", 16, 64 * GB), Node("short of memory", 16, 1 * GB)]
    assert [sizing.cluster_sessions(n, nodes) for n in (1, 6, 1000)] == [1, 3, 5]


def test_an_empty_cluster_is_asked_for_workers_that_fit_one_cpu():
    assert sizing.cluster_concurrency([]) == sizing.cluster_sessions(1000, []) == 8
