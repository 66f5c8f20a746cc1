"""Turns one written research run into attempts."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from houseguest.editions.episodes import ROAM, EpisodeId
from houseguest.editions.names import checked_id
from houseguest.errors import UserError
from houseguest.records.attempt import Attempt, Ending
from houseguest.reports.suites.run_lines import LEFT_OUT
from houseguest.reports.suites.run_reading import TITLE_FIX, Value, WrittenRun, WrittenSection
from houseguest.reports.suites.run_times import moment_in, seconds_in
from houseguest.suites.research.benchmarks import Benchmark, research_suite
from houseguest.suites.research.tables import rows_in

T = TypeVar("T")

_ENDINGS: dict[Ending, str] = {
    "answered": r"^\W*(complete|partial|done|success|finished|$)",
    "blocked": r"block|captcha",
    "timed_out": r"time[d -]*out",
}
_DATE_FIX = "Write it as YYYY-MM-DD HH:MM."


def browser_of(run: WrittenRun, source: str) -> str:
    if "browser" not in run.fields:
        raise UserError(f"{source}, line {run.line}: the run names no browser.", TITLE_FIX)
    return _parsed(run.fields["browser"], checked_id, source, TITLE_FIX)


def attempts_of(run: WrittenRun, agent: str, repeat: int, source: str) -> list[Attempt]:
    """One for each benchmark that was due: nine, or twelve if any that needs a login was done."""
    suite, (started_at, ended_at) = research_suite(), _period(run, source)
    endings = {each.id: _ending(each, run.sections.get(each.id)) for each in suite.listed}
    signed_in = any(each.needs and endings[each.id] == "answered" for each in suite.listed)
    attempts = []
    for benchmark in suite.listed if signed_in else suite.logged_out:
        section, ending = run.sections.get(benchmark.id), endings[benchmark.id]
        if ending is None:
            continue
        attempts.append(
            Attempt(
                episode=EpisodeId(ROAM + benchmark.task_id, benchmark.task_id, agent, repeat),
                number=1,
                ending=ending,
                reason=_reason(section, ending),
                started_at=started_at,
                ended_at=ended_at,
                seconds=_seconds(section, source),
                answer=section.body if section and ending == "answered" else None,
            )
        )
    return attempts


def _ending(benchmark: Benchmark, section: WrittenSection | None) -> Ending | None:
    """Work that is there is graded, whatever its status says. None if it was left out."""
    if section is None:
        return "failed"
    if rows_in(benchmark, section.body):
        return "answered"
    status = _status(section).casefold()
    if status == LEFT_OUT.casefold():
        return None
    matching = (ending for ending, words in _ENDINGS.items() if re.search(words, status))
    ending = next(matching, None) or "failed"
    return "failed" if ending == "answered" and not section.body else ending


def _status(section: WrittenSection) -> str:
    return section.fields["status"].text if "status" in section.fields else ""


def _reason(section: WrittenSection | None, ending: Ending) -> str:
    if section is None:
        return "The run has no section for it."
    notes = " ".join(re.sub(r"^\W*Notes\W*", "", section.body).split())[:500]
    if ending != "answered" and notes:
        return notes
    return f"The run gives its status as {_status(section) or 'nothing'}."


def _seconds(section: WrittenSection | None, source: str) -> float | None:
    if section is None or "duration" not in section.fields:
        return None
    fix = "Write it as `Duration: 4.5 min`, or as N/A."
    return _parsed(section.fields["duration"], seconds_in, source, fix)


def _period(run: WrittenRun, source: str) -> tuple[datetime, datetime]:
    """The whole run's start and end. The format gives a benchmark no times of its own."""
    start: datetime | None = None
    for name in ("title", "date", "start"):
        start = _moment(run.fields.get(name), start, source) or start
    if start is None:
        raise UserError(f"{source}, line {run.line}: the run has no date.", TITLE_FIX)
    return start, max(start, _moment(run.fields.get("end"), start, source) or start)


def _moment(value: Value | None, near: datetime | None, source: str) -> datetime | None:
    day = near.date() if near else None
    return _parsed(value, lambda text: moment_in(text, day), source, _DATE_FIX) if value else None


def _parsed(value: Value, parse: Callable[[str], T], source: str, fix: str) -> T:
    try:
        return parse(value.text)
    except ValueError as error:
        raise UserError(f"{source}, line {value.line}: {error}.", fix) from None
