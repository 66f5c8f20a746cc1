"""Tells GraphQL queries, which only read, from whatever might be a mutation."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

_JSON_TYPES = ("application/json", "application/graphql+json")
_MEMBERS = frozenset({"query", "variables", "operationName", "extensions"})
_LONGEST_BODY = 200_000
_MOST_TOKENS = 20_000
_GAP = r"(?:[\s,\ufeff]|\\[nrt])*+"
_LOOKS_LIKE_A_MUTATION = re.compile(rf"\b(mutation|subscription)\b{_GAP}(\w++{_GAP})?[({{@#]")


@lru_cache(maxsize=64)
def _operations(text: str) -> frozenset[str] | None:
    """The kinds of operation in a document. None if it is not a document that can be run."""
    from graphql import GraphQLError, language  # Slow to import, and most episodes never need it.

    try:
        definitions = language.parse(text, no_location=True, max_tokens=_MOST_TOKENS).definitions
    except (GraphQLError, RecursionError):
        return None
    if not all(isinstance(node, language.ExecutableDefinitionNode) for node in definitions):
        return None
    operations = (n for n in definitions if isinstance(n, language.OperationDefinitionNode))
    return frozenset(operation.operation.value for operation in operations)


def only_queries(text: str) -> bool:
    return _operations(text) == frozenset({"query"})


def may_mutate(text: str) -> bool:
    """For text that may as well be words typed into a search box."""
    return "{" in text and bool(_LOOKS_LIKE_A_MUTATION.search(text)) and not only_queries(text)


def may_be_sent_as(content_type: str, body: bytes) -> bool:
    """A quick look, which spares most POSTs the parser."""
    return b'"query"' in body or "graphql" in content_type.lower()


def queries_in(content_type: str, body: bytes) -> tuple[str, ...]:
    """The documents in a POST that holds GraphQL queries and nothing else. Otherwise none."""
    media_type = content_type.partition(";")[0].strip().lower()
    if len(body) > _LONGEST_BODY or media_type not in (*_JSON_TYPES, "application/graphql"):
        return ()
    try:
        text = body.decode()
        sent = (
            json.loads(text, object_pairs_hook=_once)
            if media_type in _JSON_TYPES
            else {"query": text}
        )
        batch = sent if isinstance(sent, list) else [sent]
        return tuple(one["query"] for one in batch) if all(map(_is_query, batch)) else ()
    except (ValueError, RecursionError):
        return ()


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("servers differ on which of two members of one name they take")
    return members


def _is_query(request: object) -> bool:
    if not isinstance(request, dict) or not request.keys() <= _MEMBERS:
        return False
    text, extensions = request.get("query"), request.get("extensions") or {}
    if not isinstance(text, str) or not isinstance(extensions, dict):
        return False
    digest = hashlib.sha256(text.encode()).hexdigest()
    # A server may run the stored operation that a hash names, and not the text beside it.
    stored = extensions.get("persistedQuery", {"sha256Hash": digest})
    return isinstance(stored, dict) and stored.get("sha256Hash") == digest and only_queries(text)
