"""Rule 5: a request may only read. When in doubt, it is taken to write."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from urllib.parse import parse_qsl, unquote_to_bytes

from houseguest.editions.sites import Site
from houseguest.gate.policy import graphql
from houseguest.gate.policy.write_patterns import action_at

READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})

_OVERRIDES = frozenset({"x-http-method-override", "x-http-method", "x-method-override", "_method"})
_OVERRIDE_IN_BODY = re.compile(rb'(^|[&"])_method["=]')
_STORED_OPERATION = frozenset({"extensions", "id", "documentid", "doc_id", "queryid", "hash"})
_WRITING_NAME = re.compile(
    r"[Mm]utation|^([Aa]dd|[Cc]reate|[Uu]pdate|[Dd]elete|[Rr]emove|[Ss]et|[Ss]ubmit)[A-Z_]"
)


def why_it_writes(
    method: str,
    target: str,
    owner: Site | None,
    *,
    fields: Mapping[str, str] | None = None,
    body: bytes = b"",
    queries: tuple[str, ...] = (),
) -> str | None:
    """Why a request is refused, or None.

    `owner` is the episode's site if the request goes to it: `customer` and `allow_post` speak for
    no other. `queries` are the GraphQL queries that make up the whole body, if any do.
    """
    if owner and owner.customer:
        return None
    path, _, query = target.partition("?")
    parameters = [(name.lower(), value) for name, value in parse_qsl(query)] if query else []
    if override := _override(chain((fields or {}).items(), parameters)):
        return f"it asks to be treated as a {override[:20]}"
    if method == "POST" and owner and path in owner.allow_post:
        hidden = _OVERRIDE_IN_BODY.search(unquote_to_bytes(body))
        return "its body asks for another method" if hidden else None
    if action := action_at(path, query):
        return f"it is a {action} action"
    if _mutates(parameters):
        return "it is a GraphQL mutation"
    if method in READING_METHODS:
        return f"a {method} with a body could change something" if body else None
    stored = any(name in _STORED_OPERATION for name, _ in parameters)
    if method == "POST" and queries and not stored and all(map(graphql.only_queries, queries)):
        return None
    return f"a {method} could change something"


def _override(pairs: Iterable[tuple[str, str]]) -> str | None:
    for name, value in pairs:
        named = "method" in name and (name in _OVERRIDES or name.replace("_", "-") in _OVERRIDES)
        if named and value.upper() not in READING_METHODS:
            return value.upper() or None
    return None


def _mutates(parameters: list[tuple[str, str]]) -> bool:
    """A stored operation shows only its name, so the name is all there is to go by."""
    has_text = any(name == "query" and "{" in value for name, value in parameters)
    return any(
        graphql.may_mutate(value)
        or (name == "operationname" and not has_text and _WRITING_NAME.search(value))
        for name, value in parameters
    )
