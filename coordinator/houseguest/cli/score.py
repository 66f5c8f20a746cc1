"""`houseguest score`: a file of answers against their gold answers."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines of id, answer and gold_answer.")
    ],
    check: Annotated[
        str,
        typer.Option(
            metavar="TYPE",
            help="assistantbench, gaia, exact, one_of, regex, number, price, text or yes_no.",
        ),
    ],
) -> None:
    """Score answers, and print a row of id, score and passed for each."""
    from houseguest.judging.scoring import score_file

    scores = score_file(file, check)
    for score in scores:
        print(json.dumps(score._asdict()))
    mean = sum(score.score for score in scores) / len(scores)
    passed = sum(score.passed for score in scores)
    print(f"Passed: {passed} of {len(scores)}. Mean score: {mean:.6f}.", file=sys.stderr)
