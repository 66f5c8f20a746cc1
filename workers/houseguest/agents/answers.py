"""Reads the lines with which a model agent ends: ANSWER, QUOTE and BLOCKED."""

import re

from houseguest.agents.contract import AgentFailed, Answer

_LABEL = r"^[ \t>#-]*(?P<open>[*_`]*)(?P<label>ANSWER|QUOTE|BLOCKED)(?P<close>[*_`]*)[ \t]*:"
_FENCE = "```"


def parse_answer(text: str) -> Answer:
    """The last ANSWER wins, and runs to the next label. Its `text` is None if there is none."""
    # An answer of many lines may itself hold "Quote:", so capitals are looked for first.
    fields = _fields(text, re.MULTILINE)
    if "ANSWER" not in dict(fields):
        fields = _fields(text, re.MULTILINE | re.IGNORECASE)
    answers = [index for index, (label, _) in enumerate(fields) if label == "ANSWER"]
    last = dict(fields[answers[-1] :] if len(answers) > 1 else fields)
    return Answer(
        text=last.get("ANSWER") or None,
        quote=last.get("QUOTE") or None,
        blocked=re.match(r"[\W_]*(yes|true)(?![a-z|])", last.get("BLOCKED", ""), re.I) is not None,
    )


def final_answer(text: str) -> Answer:
    """As `parse_answer`, but a reply with neither an answer nor a block is AgentFailed."""
    answer = parse_answer(text)
    if answer.text is None and not answer.blocked:
        raise AgentFailed("The model ended without an ANSWER line.")
    return answer


def _fields(text: str, flags: re.RegexFlag) -> list[tuple[str, str]]:
    labels = list(re.finditer(_LABEL, text, flags))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    return [
        (label["label"].upper(), _unwrapped(text[label.end() : end], label))
        for label, end in zip(labels, ends, strict=False)
    ]


def _unwrapped(value: str, label: re.Match[str]) -> str:
    """Without the Markdown that was opened before the label and closes in the value."""
    if value.count(_FENCE) % 2:
        value = value.rpartition(_FENCE)[0]
    if label["open"] and not label["close"]:
        mark = label["open"][::-1]
        first, newline, rest = value.partition("\n")
        first = first[len(mark) :] if first.startswith(mark) else first.rstrip().removesuffix(mark)
        value = first + newline + rest
    return value.strip()
