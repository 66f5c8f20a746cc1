import json
import math

import pytest

from houseguest.errors import UserError
from houseguest.judging import assistantbench, gaia
from houseguest.judging.scoring import Score, score_file
from tests.support.commands import houseguest, json_lines

ROWS = '{"a": "x", "price": 10}\n{"a": "y", "price": 20}'


def test_score_matches_every_official_assistantbench_score(shared_data):
    (path,) = (shared_data / "assistantbench").glob("*.jsonl")
    official = json_lines(path.read_text())
    ours = json_lines(houseguest("score", path, "--check", "assistantbench").stdout)
    assert len(ours) == 33
    assert ours == [
        {"id": row["id"], "score": pytest.approx(row["score"]), "passed": row["score"] >= 0.5}
        for row in official
    ]


@pytest.mark.parametrize(
    ("answer", "gold", "score"),
    [
        ("$1,5", "1.5", 1),
        ("[40]", "30", 1 - math.log(4 / 3)),
        ("[30, 40]", "30", 0),
        ("-100", "-50", 1 - math.log(2)),
        ("-5", "5", 0),
        ("0", "0", 1),
        ("null", "None", 0),
        ("NaN", "5", 0),
        ("true", "1", 0),
        ("[" * 5000, "5", 0),
        ("route 67", "Route 66", 0),
        ('["b", "the c", "d"]', "c\n\nb", 2 / 3),
        ('{"a": "y", "price": "$20"}', ROWS, 1 / 2),
        ('{"a": "y"}\n{"a": "x", "price": null}', ROWS, (2 / 3 + 1 / 2) / 2),
        ("x and y", ROWS, 0),
    ],
)
def test_assistantbench(answer, gold, score):
    assert assistantbench.score(answer, gold) == pytest.approx(score)


@pytest.mark.parametrize(
    ("answer", "gold", "matches"),
    [
        ("$1,000.0", "1000", True),
        ("1000 m", "1000", False),
        ("A; 5%", "a, 5", True),
        ("b, a", "a, b", False),
        ("a, b, c", "a, b", False),
        ("St Louis, x", "St. Louis, x", False),
        ("st louis", "St. Louis", True),
        ("The Louvre", "Louvre", False),
        ("", "?", False),
    ],
)
def test_gaia(answer, gold, matches):
    assert gaia.matches(answer, gold) is matches


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "answers.jsonl"
    rows = (
        '{"id": 1, "answer": "köln", "gold_answer": "Köln"}\r\n\r\n'
        '{"id": "007", "answer": 3.10, "gold_answer": "3.10"}\r\n'
        '{"id": "c", "answer": null, "gold_answer": 7}\r\n'
    )
    path.write_bytes(rows.encode(encoding))
    expected = [Score(1, 1, True), Score("007", 1, True), Score("c", 0, False)]
    assert score_file(path, "exact") == expected


@pytest.mark.parametrize(
    ("kind", "answer", "gold"),
    [
        ("number", "1,200 m", "1200"),
        ("number", 5, {"min": 1, "max": 9}),
        ("number", "30 days", [10, 40]),
        ("yes_no", "No, it is not.", False),
        ("yes_no", True, "Yes"),
        ("one_of", "b", ["a", "b"]),
        ("gaia", ["a", 2], ["a", 2]),
        ("assistantbench", ["b", "c"], ["c", "b"]),
        ("price", "$5", None),
    ],
)
def test_each_form_of_gold(tmp_path, kind, answer, gold):
    path = tmp_path / "answers.jsonl"
    path.write_text(json.dumps({"id": "a", "answer": answer, "gold_answer": gold}))
    assert score_file(path, kind) == [Score("a", 1, True)]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ('{"id": "b", "answer": }', "not valid JSON"),
        ('{"id": "b", "answer": "x"}', "no `gold_answer`"),
        ('{"id": "b", "answer": "x", "gold_answer": null}', "cannot be the gold answer"),
        ('{"id": "b", "answer": "x", "gold_answer": "("}', "cannot be the gold answer"),
        ('"x"', "must be a JSON object"),
    ],
)
def test_a_bad_row_names_its_line(tmp_path, row, said):
    path = tmp_path / "answers.jsonl"
    path.write_text('{"id": "a", "answer": "x", "gold_answer": "x"}\n\n' + row)
    with pytest.raises(UserError, match=f"line 3.*{said}"):
        score_file(path, "regex")


def test_an_unknown_check_and_an_empty_file_are_refused(tmp_path):
    (path := tmp_path / "answers.jsonl").write_text("\n")
    with pytest.raises(UserError, match="Did you mean `gaia`"):
        score_file(path, "giaa")
    with pytest.raises(UserError, match="no rows"):
        score_file(path, "gaia")


@pytest.mark.parametrize(
    ("kind", "answer", "gold", "passed"),
    [
        ("yes_no", "Not found", "no", False),
        ("number", "30\n365 days for members", 30, True),
        ("number", "30 365", 30, False),
        ("exact", "Paris\n\nI hope that helps.", "Paris", True),
        ("exact", "Paris\nLondon", "Paris", False),
        ("exact", "## Paris", "Paris", True),
    ],
)
def test_lines_and_stray_marks(tmp_path, kind, answer, gold, passed):
    path = tmp_path / "answers.jsonl"
    path.write_text(json.dumps({"id": "a", "answer": answer, "gold_answer": gold}))
    assert score_file(path, kind) == [Score("a", passed, passed)]
