from houseguest.editions.episodes import EpisodeId
from houseguest.records.results import read_results
from houseguest.reports.review.queue import label_queue
from tests.support.answers import a_task, store_answer
from tests.support.records import a_plan, a_review, a_verdict


def queue(archive, size, seed=0):
    return label_queue(read_results(archive), size, seed)


def test_doubts_and_contradictions_are_queued_beyond_the_sample(archive):
    answers = {
        "agree": ("$5", "$5.00"),
        "verdicts": ("$5", "free"),
        "prices": ("$5", "$6"),
        "opposites": ("Yes, $5", "No, $5"),
        "doubt": ("$5", "$5"),
    }
    tasks = [a_task({"type": "price"}, id=task) for task in answers]
    archive.put_plan(a_plan(tasks=tasks, agents=["a", "b"]))
    for task, (first, second) in answers.items():
        store_answer(archive, first, task=task, agent="a")
        store_answer(archive, second, task=task, agent="b")
    archive.append(a_verdict(EpisodeId("shop.example", "doubt", "a"), "cannot_tell"))
    assert {(episode.task, episode.agent) for episode in queue(archive, 0)} == {
        ("doubt", "a"),
        *((task, agent) for task in ("verdicts", "prices", "opposites") for agent in "ab"),
    }


def test_the_queue_is_seeded_and_no_decision_changes_it(archive):
    sites = [f"s{n}.example" for n in range(12)]
    archive.put_plan(a_plan(sites=sites))
    for site in sites:
        store_answer(archive, "30", site=site)
    before = queue(archive, 4)
    assert len(before) == 4
    assert set(queue(archive, 4, seed=1)) != set(before)

    archive.append(a_review("label", "first", "fail", before[0]))
    archive.append(a_review("label", "second", "fail", before[0]))
    archive.append(a_review("not_applicable", episode=before[1]))
    assert queue(archive, 4) == before
    assert queue(archive, 0, seed=9) == [before[0]]


def test_episodes_without_an_answer_are_not_queued(edition):
    assert {episode.site for episode in queue(edition, 50)} == {"shop.example"}
