LIBRARY = {
    "/": '<a href="/events">Events</a> <a href="/loans">Borrowing books</a>',
    "/events": "<p>Story time is on Fridays.",
    "/loans": "<h1>Borrowing</h1><p>Books are free. You may borrow books for 21 days. "
    "Atlases cannot be borrowed.",
}


async def test_it_follows_the_best_link_first_and_ends_on_its_evidence(harness, serve):
    site = serve("library.localhost", LIBRARY)
    ran = await harness.run(site.url, {"ask": "For how many days can I borrow books?"}, "baseline")
    assert ran.attempt.answer == "You may borrow books for 21 days."
    assert ran.trace.steps[0].input == ran.attempt.final_url == f"{site.url}/loans"
    assert ran.attempt.cost_usd == 0


async def test_it_answers_yes_or_no_with_the_sentence_and_within_its_steps(harness, serve):
    site = serve("library.localhost", LIBRARY)
    task = {"ask": "Can I borrow atlases?", "check": {"type": "yes_no", "value": False}}
    ran = await harness.run(site.url, task, "baseline", limits={"steps": 2})
    assert (ran.outcome, ran.attempt.quote) == ("passed", "Atlases cannot be borrowed.")


async def test_it_gives_no_answer_when_nothing_matches(harness, serve):
    site = serve("library.localhost", {"/": "<p>Closed."})
    ran = await harness.run(site.url, {"ask": "Where do penguins nest?"}, "baseline")
    assert (ran.outcome, ran.attempt.answer) == ("failed", None)
