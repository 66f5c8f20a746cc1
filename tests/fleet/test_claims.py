from houseguest.fleet.claims import claim
from tests.support.records import EPISODE, an_attempt


def test_a_run_may_claim_its_own_number_again(archive):
    assert [claim(archive, "run", EPISODE, 1) for _ in range(2)] == [None, None]
    assert archive.attempt(EPISODE, 1) is None


def test_a_survivor_of_a_killed_run_cannot_change_the_result(archive):
    claim(archive, "killed", EPISODE, 1)
    closed = claim(archive, "next", EPISODE, 1)
    assert (closed.ending, closed.fault) == ("error", "interrupted")
    assert archive.commit(an_attempt()) == closed
    assert claim(archive, "next", EPISODE, 2) is None


def test_a_survivors_result_stands_if_it_came_first(archive):
    claim(archive, "killed", EPISODE, 1)
    result = archive.commit(an_attempt())
    assert claim(archive, "next", EPISODE, 1) == result
