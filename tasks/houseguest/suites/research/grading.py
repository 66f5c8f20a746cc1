"""Grades one benchmark: the program inspects, the model marks, the program adds up."""

import asyncio
from typing import TYPE_CHECKING

from houseguest.editions.tasks import Task
from houseguest.records.attempt import Attempt
from houseguest.records.trace import Trace
from houseguest.suites.bundled import render_prompt
from houseguest.suites.evidence import evidence
from houseguest.suites.research.benchmarks import Benchmark
from houseguest.suites.research.inspection import inspect_answer
from houseguest.suites.research.points import Marks, ResearchGrade, add_up, rubric
from houseguest.suites.visits import Visits

if TYPE_CHECKING:
    from houseguest.judging.model import JudgeModel, Reply


async def grade_benchmark(
    benchmark: Benchmark, task: Task, attempt: Attempt, trace: Trace, model: "JudgeModel"
) -> "tuple[ResearchGrade, Reply[Marks]]":
    answer, visits, minutes = attempt.answer or "", Visits(trace), minutes_of(attempt)
    inspection = await asyncio.to_thread(inspect_answer, benchmark, answer, visits)
    facts = {
        "program_findings": "\n".join(each.text for each in inspection.findings) or "None.",
        "minutes_taken": "Not known." if minutes is None else str(minutes),
    }
    system = render_prompt("research/judge.md", rubric=rubric(), has_pages=visits.known)
    content = await asyncio.to_thread(
        evidence, task.ask, answer, list(inspection.sources), visits, facts
    )
    reply = await model.ask(system, content, Marks)
    return add_up(benchmark, reply.value, inspection, minutes), reply


def minutes_of(attempt: Attempt) -> float | None:
    """On the agent's own clock, so that our waits cost it nothing, and as the run file rounds."""
    seconds = attempt.seconds if attempt.agent_seconds is None else attempt.agent_seconds
    return None if seconds is None else round(seconds / 60, 1)
