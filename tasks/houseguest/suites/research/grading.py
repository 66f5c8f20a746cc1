"""Grades one benchmark: the program inspects, the model marks, the program adds up."""

from typing import TYPE_CHECKING

from houseguest.records.attempt import Attempt
from houseguest.records.trace import Trace
from houseguest.suites.bundled import render_prompt
from houseguest.suites.evidence import as_content, page_evidence
from houseguest.suites.research.benchmarks import Benchmark, benchmark_text
from houseguest.suites.research.inspection import inspect_answer
from houseguest.suites.research.points import Marks, ResearchGrade, add_up, rubric
from houseguest.suites.visits import Visits

if TYPE_CHECKING:
    from houseguest.judging.model import JudgeModel, Reply


async def grade_benchmark(
    benchmark: Benchmark, attempt: Attempt, trace: Trace | None, model: "JudgeModel"
) -> "tuple[ResearchGrade, Reply[Marks]]":
    visits, minutes = Visits(trace), minutes_of(attempt)
    inspection = inspect_answer(benchmark, attempt.answer or "", visits)
    evidence = {
        "benchmark": benchmark_text(benchmark, on_fleet=visits.known),
        "answer": attempt.answer,
        "program_findings": [finding.text for finding in inspection.findings],
        "minutes": minutes,
        "pages": page_evidence(visits, list(inspection.sources)) if visits.known else None,
    }
    system = render_prompt("research/judge.md", rubric=rubric())
    reply = await model.ask(system, as_content(evidence), Marks)
    return add_up(benchmark, reply.value, inspection, minutes), reply


def minutes_of(attempt: Attempt) -> float | None:
    """On the agent's own clock, so that our waits cost it nothing, and as the run file rounds."""
    seconds = attempt.seconds if attempt.agent_seconds is None else attempt.agent_seconds
    return None if seconds is None else round(seconds / 60, 1)
