"""The published list of URLs that act even on a GET: cart, checkout and sign-up actions.

Paths are matched in lower case, both as written and as `plain_path` reads them. The patterns name
whole segments, so `/help/checkout-faq` and `/js/add-to-cart.min.js` still pass.
"""

import re
from urllib.parse import unquote_plus

from houseguest.gate.policy.paths import plain_path

_CART = r"(shopping[-_]?)?(cart|basket|bag|trolley|wishlist)s?"
_CHANGE = r"(add|update|change|remove|delete|clear|empty)"
_CART_ACTION = rf"({_CHANGE}[-_]?(item[-_]?)?((to|from)[-_]?)?{_CART}|{_CART}[-_]?{_CHANGE})"
_FINISH = r"(start|create|submit|confirm|complete|place|pay|cancel)"
_SIGN_UP = r"(sign[-_]?up|register|registration|create[-_]?account)"
_END = r"(\.(php|aspx?|jsp|do|action|cgi|json|html?))?(/|$)"
_TOP = r"^(/([a-z]{2}([-_][a-z]{2})?|api|v\d+|shop|store|secure|index\.php))*"
_NO_ASSET = r"(?!.*\.(m?js|css|map|png|jpe?g|gif|webp|avif|svg|ico|woff2?|ttf)$)"

PATHS = {
    "cart": (
        rf"/{_CART}/(ajax/?)?{_CHANGE}([-_]?(item|product|line|all)s?)?(\.js$|{_END})",
        rf"/{_CART_ACTION}{_END}{_NO_ASSET}",
        r"/cart/\d+:\d+",
    ),
    "checkout": (
        rf"{_TOP}(/{_CART})?/checkouts?{_END}{_NO_ASSET}",
        rf"/(checkout|order|payment)s?/{_FINISH}{_END}",
        rf"/((place|submit|confirm)[-_]?order|buy[-_]?now){_END}{_NO_ASSET}",
    ),
    "sign-up": (
        rf"{_TOP}/{_SIGN_UP}{_END}{_NO_ASSET}",
        rf"/(account|user|customer|member|auth)s?/({_SIGN_UP}|create){_END}{_NO_ASSET}",
        rf"/{_SIGN_UP}/{_FINISH}{_END}",
        rf"/(newsletters?[-_/](subscribe|sign[-_]?up)|unsubscribe){_END}{_NO_ASSET}",
    ),
}
_VERB = r"(^|[&;])(action|do|cmd|op|task|route|wc-ajax)=([\w/]*/)?"
QUERIES = {
    "cart": (
        rf"(^|[&;])({_CART_ACTION}|remove_item)(\[[^\]&]*\])?(=|&|$)",
        rf"{_VERB}(\w+_)?({_CART_ACTION}|{_CART}[/.]{_CHANGE})(&|$)",
    ),
    "checkout": (rf"{_VERB}(checkout|place[-_]?order|buy[-_]?now)(&|$)",),
    "sign-up": (rf"{_VERB}({_SIGN_UP}|(un)?subscribe)(&|$)",),
}
# An ordinary page, which a query of this kind turns into an action.
PATHS_WITH_QUERIES = {
    "cart": (rf"/{_CART}{_END}$", rf"(^|[&;])((action|do|cmd|op|task)=)?{_CHANGE}(=|&|$)"),
    "sign-up": (rf"/(subscribe|newsletters?|{_SIGN_UP}){_END}$", r"(^|[&;])e-?mail\w*="),
}

_PATHS = {action: re.compile("|".join(patterns)) for action, patterns in PATHS.items()}
_QUERIES = {action: re.compile("|".join(patterns)) for action, patterns in QUERIES.items()}


def action_at(path: str, query: str) -> str | None:
    """`cart`, `checkout` or `sign-up`, if the URL is such an action."""
    plain, query = plain_path(path), unquote_plus(query).lower()
    return _action(plain.lower(), query) or (_action(path.lower(), "") if plain != path else None)


def _action(path: str, query: str) -> str | None:
    for action, pattern in _PATHS.items():
        if pattern.search(path) or (query and _QUERIES[action].search(query)):
            return action
    for action, (page, verb) in PATHS_WITH_QUERIES.items():
        if query and re.search(page, path) and re.search(verb, query):
            return action
    return None
