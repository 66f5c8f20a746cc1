import pytest

from houseguest.editions.loading import load_edition
from houseguest.errors import UserError

PARTS = {
    "name": "test",
    "identity": "{url: 'https://bench.example/bot', key: key.pem}",
    "sites": "[{url: 'https://shop.example', vertical: retail}]",
    "tasks": "[{id: returns, ask: How long, check: {type: exact, value: 30}}]",
    "agents": "[{id: floor, kind: baseline}]",
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def edition_file(write):
    """Each part is YAML on a line of its own: name 1, identity 2, sites 3, tasks 4, agents 5."""

    def edition_file(**parts):
        lines = (f"{key}: {text}\n" for key, text in (PARTS | parts).items() if text is not None)
        return write("edition.yaml", "".join(lines))

    return edition_file


@pytest.fixture
def load(edition_file):
    return lambda **parts: load_edition(edition_file(**parts))


@pytest.fixture
def refusal(tmp_path):
    """The message of the UserError that a call raises, without the scratch folder's path."""

    def refusal(function, *arguments, **options):
        with pytest.raises(UserError) as caught:
            function(*arguments, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
