"""Dates and durations in a research run file. Both raise ValueError, saying what is wrong."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

_UNKNOWN = re.compile(r"\W*(n/?a|none|unknown|not \w+|skipped)?\W*", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d)?)(?:\.\d+)?"
    r" ?(?P<half>[ap]m)? ?(?:UTC|GMT)?(?P<offset>[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_DAYS = ("%Y %m %d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
_EITHER_WAY = ("%d %m %Y", "%m %d %Y")
_AMOUNT = r"(\d{1,5}(?:[.,]\d+)?|\.\d+) ?(?:(h|m|s)(?:ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\.?)?"
_SECONDS = {"h": 3600, "m": 60, "": 60, "s": 1}


def moment_in(text: str, day: date | None = None) -> datetime | None:
    """A time with no offset is taken as UTC, and one with no date as falling on `day`."""
    if _UNKNOWN.fullmatch(text):
        return None
    clock = _CLOCK.search(text)
    written = re.sub(
        r"\bat\b|T$|(?<=\d)(st|nd|rd|th)", "", text[: clock.start() if clock else None]
    )
    words = " ".join(re.findall(r"\w+", written))
    on = _day(words, text) if words or not day else day
    if not clock:
        return datetime(on.year, on.month, on.day, tzinfo=UTC)
    hour, half = int(clock["hour"]), (clock["half"] or "").lower()
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    try:
        moment = datetime.fromisoformat(f"{on}T{hour:02}:{clock['rest']}{clock['offset'] or 'Z'}")
    except ValueError:
        raise ValueError(f"{text!r} is not a time of day") from None
    return moment.astimezone(UTC)


def seconds_in(text: str) -> float | None:
    """A bare number is minutes, `4:30` is minutes and seconds, and a range counts as its top."""
    text = re.sub(r"\(.*", "", text.casefold())
    if _UNKNOWN.fullmatch(text) and not re.search(r"\d", text):
        return None
    text = re.sub(
        r"^\s*(?:[~≈<]|about|approx\w*\.?)?\s*(?:[\d.,]+ ?(?:[-–]|to) ?)?", "", text
    ).strip()
    if clock := re.fullmatch(r"(?:(\d\d?):)?(\d{1,3}):([0-5]\d)(?: ?min\w*)?", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + int(clock[3])
    amounts = re.findall(_AMOUNT, text)
    units = [unit for _, unit in amounts]
    left_over = re.sub(rf"{_AMOUNT}|\band\b|[ ,]", "", text)
    if not amounts or left_over or (len(amounts) > 1 and "" in units):
        raise ValueError(f"{text!r} is not a duration")
    return sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in amounts)


def _day(words: str, text: str) -> date:
    days = set()
    for form in (*_DAYS, *_EITHER_WAY):
        with suppress(ValueError):
            days.add(datetime.strptime(words, form).replace(tzinfo=UTC).date())
    if len(days) != 1:
        problem = "could have either its day or its month first" if days else "is not a date"
        raise ValueError(f"{text!r} {problem}")
    return days.pop()
