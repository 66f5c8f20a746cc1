"""What private text looks like. In each pattern, the group `it` is the part to replace.

Pages are hostile input, so every repetition that could be retried is bounded.
"""

import re
from collections.abc import Iterable

_SECRET_WORD = (
    r"(?:token|secret|passw(?:or)?d|pwd|(?:api|access|private|secret|auth)[-_ ]?key|"
    r"sess(?:ion)?[-_ ]?id|session|credentials?|jwt|csrf|xsrf)"
)
SECRET_NAME = re.compile(rf"(?:{_SECRET_WORD}|cookies?|authorization)$", re.IGNORECASE)

# `?key=shoes` and `&sort_key=price` are a site's own search.
_KEY = r"(?<![a-z])key(?!(?:=|%3D)[a-z_+]{1,15}(?![\w%+-]))"
# `Session: 2026-2027` and `The secret: 12-hour brine` are prose.
_QUANTITY = r"(?<=: )\d{1,4}(?:[-/]\d{1,4}){0,2}(?:-[a-z]{2,10})?(?![\w/-])"
# A short name before a bracket is code, as in `token = tokens2.pop()`.
_VALUE = r"(?![\w.]{1,60}[(\[])(?P<it>[\w~+/=-]{6,}+(?:\.[\w~+/=-]+)*+)"

SECRETS = (
    re.compile(r"(?P<it>-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*(?:-----END[A-Z ]*-----)?)"),
    re.compile(
        r"(?<![A-Za-z0-9])(?P<it>sk-ant-[\w-]{6,}|sk-(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}|"
        r"[sr]k_(?:live|test)_\w{10,}|tvly-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{20,}|"
        r"gh[pousr]_\w{20,}|github_pat_\w{20,}|hf_[A-Za-z0-9]{20,}|xox[a-z]-[\w-]{10,}|"
        r"(?<![_-])eyJ[\w-]{8,4000}\.[\w-]{8,}\.[\w-]*)"
    ),
    re.compile(r"(?i:bearer) (?P<it>(?=[\w.~+/-]{0,40}[\d_.-]\w)[\w.~+/=-]{8,})"),
    re.compile(
        r"(?i)authorization[\"']?\s?[:=]\s?[\"']?(?:basic|bearer|token) "
        r"(?P<it>[\w+/=-]{8,}(?:\.[\w+/=-]+)*+)"
    ),
    re.compile(r"(?i)cookies?[\"']? ?[:=] ?[\"']?(?P<it>[\w.-]{1,80}=[^\n\"']*)"),
    re.compile(
        rf"(?i)(?:[?&#;]|%3F|%26)(?:[\w.-]{{0,30}}(?:{_SECRET_WORD}|signature|{_KEY})|"
        r"auth|sid|sig|pass|code(?==[\w.-]{16}))(?:=|%3D)(?P<it>[^\s&#?\"'<>;)\]\\]+)"
    ),
    re.compile(rf"(?i){_SECRET_WORD}[\"']? ?[:=] ?[\"'](?P<it>[\w.~+/=!@#$%^&*-]{{6,}})[\"']"),
    re.compile(rf"(?i){_SECRET_WORD} ?[:=] ?(?!{_QUANTITY})(?=[\w.~+/-]{{0,60}}\d){_VALUE}"),
    # After a flag, a header or a variable, a value needs no digit to be a secret.
    re.compile(rf"(?i)(?<![\w-])--[\w-]{{0,30}}{_SECRET_WORD}[= ](?!-){_VALUE}"),
    re.compile(rf"(?i)\bx-[\w-]{{0,30}}{_SECRET_WORD}: ?{_VALUE}"),
    re.compile(rf"(?:_KEY|TOKEN|SECRET|PASSWORD|SESSID|SESSIONID)={_VALUE}"),
)
PASSWORD_IN_URL = re.compile(r"(?<=://)[^\s/@:]{0,100}:[^\s/@]{1,200}@")

_NOT_A_FILE = r"(?!(?:png|jpe?g|gif|webp|avif|svg|css|m?js)\b)"
EMAIL = re.compile(
    rf"(?P<it>[\w.+%-]{{1,64}}(?:@|%40)(?:[\w-]{{1,63}}\.){{1,8}}{_NOT_A_FILE}[^\W\d_]{{2,24}})"
    r"(?![^\W_])"
)

_IPV6 = r"[23fF][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}"
ADDRESS = re.compile(
    r"(?P<it>(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d|\.\d)|"
    rf"\[{_IPV6}\]|(?<![\w:]){_IPV6}(?!\w)|"
    r"\b(?:ip|ec2)(?:-\d{1,3}){4}\b)"
)
BEFORE_A_VERSION = re.compile(
    r"(?:\b[vV]|\b(?i:version|release|build|firmware|ver\.):? (?:is )?|==|\b[A-Z][a-z]\w*/)$"
)

_IN_PATH = r"[^\s\"'<>|,;:()\[\]]"
_MACHINE_FOLDERS = ("/home", "/Users", "/root", "/tmp", "/var", "/mnt", "/srv", "/opt", "/Volumes")


def local_paths(folders: Iterable[str]) -> re.Pattern[str]:
    """Paths under `folders`, under the places where people keep files, and in tracebacks."""
    roots = "|".join(map(re.escape, sorted({*folders, *_MACHINE_FOLDERS}, key=len, reverse=True)))
    return re.compile(
        rf"(?P<it>file://{_IN_PATH}+|\b[A-Za-z]:\\{_IN_PATH}+|(?<=File \")/[^\"\n]+|"
        rf"(?<![\w./\]-])(?:(?:{roots})/{_IN_PATH}*[\w/]|"
        rf"/{_IN_PATH}{{1,300}}(?:\.pem\b|/site-packages/{_IN_PATH}*)))"
    )


def whole_words(words: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?i)(?<![\w-])(?P<it>{choices})(?![\w-])")
