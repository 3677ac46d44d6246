"""Tells whether a value may be secret, by its name or its form, and masks it.

Images, digests, checksums, the names of Secrets and references to variables are not secret.
The patterns are compiled on first use, since a synthesis that finds nothing needs none of them.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

MASK = "(hidden)"

Hide = Callable[[str], str]
"""Returns the text that stands in for a secret."""

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SECRET_WORD = (
    r".*(password|passwd|passphrase|secret|token|credential|(api|access|private|secret|license)key)s?"
    r"|authorization|bearer|cookie|creds|dockerconfigjson|dockercfg|userdata|activationcode"
)
_SECRET_AT_THE_END = {"auth", "dsn", "jwt", "pass", "pat", "psk", "pw", "pwd", "salt", "sas", "sig", "signature"}
_POINTS_AT_A_SECRET = {
    *("audience", "description", "dir", "directory", "enabled", "endpoint", "env", "file", "format", "host"),
    *("image", "interval", "kind", "method", "mode", "name", "names", "namespace", "path", "policy", "port"),
    *("provider", "ref", "seconds", "source", "timeout", "ttl", "type", "uri", "url", "user", "username", "version"),
}
"""A name that ends in one of these words says where a secret is, or how it is used."""
_NAMES_A_SECRET = {"ca", "cert", "existing", "from", "pull", "registry", "tls"}
"""Before `secret`, these words make it the name of a Secret object."""
_ORDINARY_KEY = {
    *("annotation", "cache", "condition", "config", "label", "map", "merge", "node", "pool", "public", "selector"),
    *("sort", "taint", "toleration", "topology"),
}
"""Before `key`, these words make it the key of a mapping."""
_CHECKSUM = {"checksum", "digest", "fingerprint", "sha"}
_WEBHOOK = "(?i)webhook|slack"
_WHOLE_MANIFEST = "kubectl.kubernetes.io/last-applied-configuration"

_ORDINARY_VALUE = (
    r"(?i)|true|false|yes|no|on|off|none|null|auto|default|basic|bearer|\d{1,4}[smh]?|[\[{|>].?"
    r"|(bearer |basic )?(\$[\w*@]+|\$?\{\w+\}|\$\(.*|\{\{.*|\(hidden[-\d]*\))"
    r"|(?-i:(/[a-z0-9._-]+){2,}/?)"
)
_NO_LITERAL = r"(\S+ ){3,}\S+[.?]|\([A-Za-z_]+|f[\"'](Bearer )?\{.*"
"""What follows a name in text and is no value: a sentence, as in an error about secrets.yaml, or an expression."""
_FORMS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*(?P<pem>(?s:.*?))\s*(?:-----END|\Z)"
    r"|://(?!git@)(?P<user>[^\s/?#\"']+|[^\s/:@\"']+:(?!\d+/)[^\s\"']+)@"
    r"|(?<![^\s\"'=])(?P<account>[\w.%-]+:[^\s/@\"']+)@(?!sha\d+:)[\w.-]+[:(/]"
    r"|(?:hooks\.slack\.com|discord(?:app)?\.com/api/webhooks|webhook\.office\.com)/(?P<hook>[^\s\"']+)"
    r"|\b(?:Bearer|Basic(?= \S*[\d=])) +(?P<header>[^\s\"']{6,})"
    r"|(?<!\S)(?:-u|--user)[ =][\"']?[^\s:]+:(?P<login>[^\s\"']+)"
    r"|\bmysql\w*\b[^\n]* -p(?P<attached>[^\s\"']+)"
    r"|\b(?:login \S+\s+password|(?:pro|ua) attach|login\b[^\n]* -p) +[\"']?(?P<argument>[^\s\"']+)"
    r"|\becho +(?:-n +)?[\"']?(?P<piped>[^\s\"'|]+)[\"']? *\|[^\n|]*--password-stdin"
    r"|(?P<bcrypt>\$2[abxy]?\$\d\d\$[\w./]{53})"
    r"|(?<![\w/.-])(?P<token>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|nvapi-|hf_|sk-|[sr]k_live_|dckr_pat_|AIza"
    r"|glsa_|glc_|hvs\.|npm_|pypi-|ya29\.|AGE-SECRET-KEY-)(?=[a-z-]*[A-Z\d]|[a-z]{16})[\w.-]{12,}"
    r"|A[KS]IA[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w.-]{8,})"
)
_LOGIN_IN_IMAGE = r"\A(\w+://)?(.+)(?=@[\w.:-]+/)"
"""What stands before `@` and a registry. The rest of an image is never hidden, though a tag may look random."""
_SHORT_WORD = r"[\w./-]{0,14}"
"""Most values are like this. It is shorter than any token, and has no room for a name and a value."""
_ENCODED = r"[\w+/-]{20,}=*"
_HASH = r"[\da-f]{40}|[\da-f]{64}|[\da-f]{128}"
"""A commit or a digest. Hexadecimal text of another length is more often a key."""
_ENCODED_CERTIFICATE = "LS0tLS1CRUdJTiBDRVJUSUZJQ0FUR"
_QUERY = r"[?&](?P<name>[\w.-]+)=(?P<value>[^\s&#\"']+)"
_FLAG = r"--?[A-Za-z][\w.-]*"
_QUOTED = r"""\\?"(?P<double>(?:\\.|[^"\\\n])*?)\\?"(?!\w)|'(?P<single>[^'\n]*)'"""
_TO_SPACE = rf"{_QUOTED}|(?P<bare>[^\s\"']+)"
_TO_LINE_END = rf"{_QUOTED}|(?P<bare>[^\n]*[^\s\"',\]}}])"
_BLOCK = r"[|>][+-]?[ \t]*\r?\n(?P<indent> +)(?P<text>.*(?:\n+(?P=indent).*)*)"
_ASSIGNMENTS = (
    (r"(?<![\w./-])(?P<name>[\w./-]+)[ \t]*=(?!=)(?:(?<=\s=)[ \t]*)?", _TO_SPACE),
    (
        r"(?<![\w-])(?P<name>--?[A-Za-z][\w.-]*)(?:[ \t]+|[\"'],\s*|\s*\\?\n\s*(?:- )?)(?![\"']?-)",
        _TO_SPACE,
    ),
    (r"(?<![\w./-])(?P<name>[\w./-]+)(?:\\?[\"'][ \t]*:[ \t]*|:[ \t]+)", _TO_LINE_END),
    (r"name[\"']?:\s*[\"']?(?P<name>[\w.-]+)[\"']?[,\s]+[\"']?value[\"']?:[ \t]*", _TO_LINE_END),
    (r"(?m)^[ \t]+(?P<name>\w+)[ \t]+(?=[^\s=:]\S*$)", _TO_SPACE),
    (r"<(?P<name>[\w.-]+)>", r"(?P<bare>[^<\n]+)(?=</)"),
)
"""The ways to give a name a value in text: what comes before the value, and how far the value reaches."""


@functools.lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Returns whether a variable, flag, key or annotation of this name is likely to hold a secret."""
    words = _words(name)
    if not words or words[-1] in _POINTS_AT_A_SECRET or not _CHECKSUM.isdisjoint(words):
        return False
    before, last = ["", *words][-2:]
    if last in ("secret", "secrets") and before in _NAMES_A_SECRET:
        return False
    if last == "key":
        return name in ("KEY", "--key") or (bool(before) and before not in _ORDINARY_KEY)
    if before and name.isupper() and last in ("header", "headers", "license"):
        return True
    pairs = map("".join, itertools.pairwise(words))
    return last in _SECRET_AT_THE_END or any(re.fullmatch(_SECRET_WORD, word) for word in (*words, *pairs))


def may_be_secret(value: Any, name: str = "") -> bool:
    """Returns whether a value of any type holds something that `masked` would hide."""
    return bool(masked(value, name) != value)


def masked(value: Any, name: str = "", hide: Hide = lambda secret: MASK) -> Any:
    """Returns a copy of text or data, such as a manifest or Helm values, with what may be secret masked.

    `name` is the key or variable that the value stands under.
    """
    if isinstance(value, dict):
        return {key: _masked_entry(value, key, name, hide) for key in value}
    if isinstance(value, list):
        # In a command line, a flag names the argument that follows it.
        flags = [item if isinstance(item, str) and re.fullmatch(_FLAG, item) else "" for item in value]
        names = [name if flag else earlier or name for earlier, flag in zip(["", *flags], flags, strict=False)]
        return [masked(item, item_name, hide) for item, item_name in zip(value, names, strict=True)]
    if isinstance(value, str | int | float) and (name == _WHOLE_MANIFEST or _is_secret(name, str(value))):
        return hide(str(value))
    if not isinstance(value, str) or not _CHECKSUM.isdisjoint(_words(name)):
        return value
    if name == "image":
        return re.sub(_LOGIN_IN_IMAGE, lambda found: (found[1] or "") + hide(found[2]), value)
    return _masked_text(value, hide)


def numbered_masks() -> Hide:
    """Returns a `hide` that gives each different secret a number, so that two masked values can still be compared."""
    numbers: dict[str, int] = {}
    return lambda secret: f"(hidden-{numbers.setdefault(secret, len(numbers) + 1)})"


def _masked_entry(mapping: dict[Any, Any], key: Any, parent: str, hide: Hide) -> Any:
    value, name = mapping[key], str(key)
    is_secret_data = str(mapping.get("kind")).lower() == "secret" and key in ("data", "stringData")
    is_password_table = key == "users" and is_secret_name(parent)
    if (is_secret_data or is_password_table) and isinstance(value, dict):
        return {entry: hide(str(text)) for entry, text in value.items()}
    if key == "value":  # A variable, a header, a Helm parameter or a JSON patch.
        name = str(mapping.get("name") or mapping.get("path") or parent)
    elif is_secret_name(parent) and not (isinstance(value, dict | list) or mapping.keys() & {"name", "secretName"}):
        name = f"{parent}.{name}"
    return masked(value, name, hide)


@functools.lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    """Returns the words of a name in lower case. A domain in front of it says nothing of the value."""
    return tuple(word.lower() for word in re.findall(_WORD, re.sub(r"^[\w-]+(\.[\w-]+)+/", "", name)))


def _is_secret(name: str, value: str) -> bool:
    is_webhook = bool(re.search(_WEBHOOK, name)) and value.startswith("https://")
    return is_webhook or (is_secret_name(name) and not re.fullmatch(_ORDINARY_VALUE, value.strip()))


def _masked_text(text: str, hide: Hide) -> str:
    if re.fullmatch(_SHORT_WORD, text):
        return text
    spans: list[list[int]] = []
    for start, end in sorted(_secret_spans(text)):
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(end, spans[-1][1])
        else:
            spans.append([start, end])
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        pieces += (text[done:start], hide(text[start:end]))
        done = end
    return "".join(pieces) + text[done:] if spans else text


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yields where each secret starts and ends in free text, such as a script, a config file or a URL."""
    for found in re.finditer(_FORMS, text):
        group = str(found.lastgroup)
        if not re.fullmatch(_ORDINARY_VALUE, found[group].rpartition(":")[2]) or found[group].endswith(":"):
            yield found.span(group)
    for found in re.finditer(_ENCODED, text):
        if not found[0].startswith(_ENCODED_CERTIFICATE) and any(map(_is_random, re.split(r"[\W_]", found[0]))):
            yield found.span()
    for found in re.finditer(_QUERY, text):
        is_opaque = found["name"] in ("code", "key") or re.fullmatch(r"[\w%+/=-]{12,}", found["value"])
        if is_opaque and not re.fullmatch(_ORDINARY_VALUE, found["value"]):
            yield found.span("value")
    for before_value, value_pattern in _ASSIGNMENTS:
        for found in re.finditer(before_value, text):
            if not (is_secret_name(found["name"]) or re.search(_WEBHOOK, found["name"])):
                continue
            value = re.compile(_BLOCK).match(text, found.end()) or re.compile(value_pattern).match(text, found.end())
            if not value or re.fullmatch(_NO_LITERAL, value[0]):
                continue
            if _is_secret(found["name"], value[group := str(value.lastgroup)]):
                yield value.span(group)


def _is_random(word: str) -> bool:
    """Returns whether a word mixes digits and letters, or both cases, more than a name does."""
    has_one_case = word.islower() or word.isupper()
    if len(word) < (24 if has_one_case else 16) or word.isalpha() or word.isdigit() or re.fullmatch(_HASH, word):
        return False
    kinds = ["digit" if character.isdigit() else "upper" if character.isupper() else "lower" for character in word]
    turns = sum(one != other and (one, other) != ("upper", "lower") for one, other in itertools.pairwise(kinds))
    return turns > len(word) * (0.2 if has_one_case else 0.3)
