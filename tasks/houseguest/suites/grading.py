"""Grades an answered attempt by its suite's own rubric."""

from typing import TYPE_CHECKING, Any

from houseguest.editions.checks import SuiteCheck
from houseguest.editions.tasks import Task
from houseguest.records.attempt import Attempt
from houseguest.records.record import now
from houseguest.records.text import storable
from houseguest.records.trace import Trace
from houseguest.records.verdict import Verdict
from houseguest.suites.catalog import check_suite_items
from houseguest.suites.fidelity.grading import FidelityGrade, grade_scenario
from houseguest.suites.fidelity.scenarios import fidelity_suite
from houseguest.suites.research.benchmarks import research_suite
from houseguest.suites.research.grading import grade_benchmark
from houseguest.suites.research.points import ResearchGrade

if TYPE_CHECKING:
    from houseguest.judging.model import JudgeModel, Reply


async def grade(
    check: SuiteCheck, task: Task, attempt: Attempt, trace: Trace, model: "JudgeModel"
) -> Verdict:
    """A `graded` verdict. Raises JudgeUnavailable, which leaves the attempt `unjudged`."""
    check_suite_items([task])
    graded: ResearchGrade | FidelityGrade
    reply: Reply[Any]
    if check.suite == "research":
        benchmark = research_suite().benchmarks[check.item]
        graded, reply = await grade_benchmark(benchmark, task, attempt, trace, model)
    else:
        scenario = fidelity_suite().scenarios[check.item]
        graded, reply = await grade_scenario(scenario, task, attempt, trace, model)
    verdict = Verdict(
        episode=attempt.episode,
        attempt=attempt.number,
        at=now(),
        finding="graded",
        reason=graded.reason,
        by="model",
        checks=task.check,
        grade=graded.model_dump(mode="json"),
        model=reply.model,
        usage=reply.usage,
        cost_usd=reply.cost_usd,
    )
    return storable(verdict)
