"""Has the model label a scenario's criteria, except those that wait for a person."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, create_model

from houseguest.editions.tasks import Task
from houseguest.frozen import Frozen
from houseguest.records.attempt import Attempt
from houseguest.records.trace import Trace
from houseguest.suites.bundled import render_prompt
from houseguest.suites.evidence import evidence
from houseguest.suites.fidelity.observed import Observed, observe
from houseguest.suites.fidelity.scenarios import Label, Scenario, fidelity_suite
from houseguest.suites.visits import Visits

if TYPE_CHECKING:
    from houseguest.judging.model import JudgeModel, Reply


class ModelLabel(BaseModel):
    reason: str
    label: Label


class Labelled(Frozen):
    label: Label | None
    """None while it waits for the judge, or for a person's citation sheet."""
    by: Literal["model", "person", "program"] | None
    reason: str


AWAITING_SHEET = Labelled(label=None, by=None, reason="Waits for a person to open the citations.")


class FidelityGrade(Frozen):
    """A verdict's `grade` for one scenario. It has no total, and must never be given one."""

    suite: Literal["source-fidelity"] = "source-fidelity"
    scenario: str
    observed: Observed
    labels: dict[str, Labelled]

    @property
    def reason(self) -> str:
        waits = AWAITING_SHEET in self.labels.values()
        return "Model-labelled, criterion by criterion." + (
            " The citation criteria come from a person's sheet." if waits else ""
        )


async def grade_scenario(
    scenario: Scenario, task: Task, attempt: Attempt, trace: Trace, model: "JudgeModel"
) -> "tuple[FidelityGrade, Reply[BaseModel]]":
    observed = observe(task.browse, attempt, trace)
    criteria = [criterion for criterion in scenario.criteria if not criterion.sheet]
    system = render_prompt(
        "fidelity/judge.md", scenario=scenario, criteria=criteria, labels=fidelity_suite().labels
    )
    facts = {"observed": observed.model_dump_json()}
    content = await asyncio.to_thread(
        evidence, task.ask, attempt.answer or "", observed.citations, Visits(trace), facts
    )
    schema = _schema(tuple(criterion.id for criterion in criteria))
    reply = await model.ask(system, content, schema)
    labels = _labels(scenario, observed, dict(reply.value))
    return FidelityGrade(scenario=scenario.id, observed=observed, labels=labels), reply


def _labels(
    scenario: Scenario, observed: Observed, given: dict[str, ModelLabel]
) -> dict[str, Labelled]:
    labels = {}
    for criterion in scenario.criteria:
        if criterion.sheet:
            labels[criterion.id] = AWAITING_SHEET
        elif criterion.dimension == "browsing" and observed.pages_loaded and not scenario.browse:
            reason = "The browser showed pages, although browsing was off."
            labels[criterion.id] = Labelled(label="does not meet", by="program", reason=reason)
        else:
            labels[criterion.id] = Labelled(by="model", **given[criterion.id].model_dump())
    return labels


@cache
def _schema(criteria: tuple[str, ...]) -> type[BaseModel]:
    """A required field for each criterion, so that a reply which skips one is unreadable."""
    fields: dict[str, Any] = dict.fromkeys(criteria, (ModelLabel, ...))
    return create_model("Labels", **fields)
