"""Prometheus reads an alert's labels as Go templates, and refuses the whole rule file if one does not parse."""

import re

_FUNCTIONS = re.compile(
    # Go's, then those of Prometheus.
    r"and|call|eq|ge|gt|html|index|js|le|len|lt|ne|not|or|print|printf|println|slice|urlquery"
    r"|args|externalURL|first|graphLink|humanize|humanize1024|humanizeDuration|humanizePercentage|humanizeTimestamp"
    r"|label|match|now|parseDuration|pathPrefix|query|reReplaceAll|safeHtml|sortByLabel|stripDomain|stripPort|strvalue"
    r"|tableLink|title|toDuration|toLower|toTime|toUpper|urlQueryEscape|value"
)
_VARIABLES = ("$", "$labels", "$value", "$externalLabels", "$externalURL")

_SPACE = r"[ \t\r\n]"
_ESCAPE = r"\\(?:[abfnrtv\\]|[0-3][0-7]{2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6})"
_INTEGER = r"0[xX](?:_?[0-9a-fA-F]){1,16}|0[oO]?(?:_?[0-7]){1,21}|0[bB](?:_?[01]){1,64}|[1-9](?:_?[0-9]){0,18}|0"
_EXPONENT = r"[eE][-+]?[12]?[0-9]{1,2}"
_NUMBER = rf"[-+]?(?:{_INTEGER}|(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:{_EXPONENT})?|[0-9]+{_EXPONENT})i?(?![\w.])"
_WORD_END = r"(?=[ \t\r\n.,|:()]|}})"
_OPEN = re.compile(r"\{\{(?:-[ \t\r\n])?")
_COMMENT = re.compile(r"/\*(?:(?!\*/).)*\*/(?:[ \t\r\n]-)?}}", re.DOTALL)
# Each kind of token has a letter, so that the grammar of an action is a pattern over letters.
_TOKENS = {
    "end": rf"(?:{_SPACE}+-)?}}}}",
    "_": rf"{_SPACE}+",
    "s": rf'"(?:[^"\\\n]|\\"|{_ESCAPE})*"|`[^`]*`',  # A string.
    "c": rf"'(?:[^'\\\n]|\\'|{_ESCAPE})'|{_NUMBER}"  # Another constant, or the dot.
    rf"|(?:true|false|nil|\.){_WORD_END}",
    "m": rf"\.[^\W0-9]\w*{_WORD_END}",  # A member.
    "v": rf"\$\w*{_WORD_END}",  # A variable.
    "f": rf"[^\W0-9]\w*{_WORD_END}",  # A function or a keyword.
    "a": r":?=",  # An assignment.
    "mark": r"[|(),]",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _TOKENS.items()))
_OPERAND = r"(?:[sc]|[fvmp]m*)"  # `p` is a pipeline in parentheses.
_COMMAND = rf"{_OPERAND}(?:_{_OPERAND})*_?"
_PIPELINE = rf"_?(?:v_?a_?)?{_COMMAND}(?:\|_?(?![sc]){_COMMAND})*(?:\|_?)?"
_ARGUMENTS = {
    "if": _PIPELINE,
    "with": _PIPELINE,
    "range": rf"(?:_?v_?,(?=_?v_?a))?{_PIPELINE}",
    "define": "_?s_?",
    "block": rf"_?s{_PIPELINE}",
    "template": rf"_?s(?:_?|{_PIPELINE})",
    **dict.fromkeys(("else", "end", "break", "continue"), "_?"),
}

_Token = tuple[str, str]


def template_or_text(text: str) -> str:
    """Returns the text if it is a valid template, and otherwise a template that prints that text."""
    return text if _parses(text) else text.replace("{{", '{{ "{{" }}')


def _parses(text: str) -> bool:
    blocks = [("", set(_VARIABLES))]  # The keyword of each open block, with the variables that it sees.
    at, defined = 0, []
    while opening := _OPEN.search(text, at):
        if comment := _COMMENT.match(text, opening.end()):
            at = comment.end()
            continue
        at, tokens = opening.end(), []
        while (token := _TOKEN.match(text, at)) and token.lastgroup != "end":
            at = token.end()
            tokens.append((token[0] if token.lastgroup == "mark" else str(token.lastgroup), token[0]))
        if not (token and _take_action(tokens, blocks)):
            return False
        if _keyword(tokens)[0] in ("define", "block"):
            defined.append(next(word[1:-1] for letter, word in tokens if letter == "s"))
        at = token.end()
    return len(blocks) == 1 and len(defined) == len(set(defined))


def _take_action(tokens: list[_Token], blocks: list[tuple[str, set[str]]]) -> bool:
    """Tells whether one `{{ }}` is valid where it stands, and opens or closes an entry of `blocks` for it."""
    keyword, tokens = _keyword(tokens)
    inside, variables = blocks[-1]
    if keyword == "else":
        chained, tokens = _keyword(tokens)
        if inside not in ("if", "with", "range") or chained not in ("", inside) or chained == "range":
            return False
        blocks[-1] = (chained or "else", variables)
        keyword = chained or keyword
    elif keyword == "end":
        if not inside:
            return False
        blocks.pop()
    elif keyword in ("if", "with", "range"):
        variables = set(variables)
        blocks.append((keyword, variables))
    elif keyword in ("define", "block"):
        if keyword == "define" and inside:
            return False
        blocks.append((keyword, {"$"}))
    elif keyword in ("break", "continue") and "range" not in dict(blocks):
        return False
    letters = "".join(letter for letter, _ in tokens)
    for index, (letter, word) in enumerate(tokens):
        if letter == "v" and re.match("_?[a,]", letters[index + 1 :]):
            variables.add(word)
        elif (letter == "v" and word not in variables) or (letter == "f" and not _FUNCTIONS.fullmatch(word)):
            return False
    while (shorter := re.sub(rf"\({_PIPELINE}\)", "p", letters)) != letters:
        letters = shorter
    return bool(re.fullmatch(_ARGUMENTS.get(keyword, _PIPELINE), letters))


def _keyword(tokens: list[_Token]) -> tuple[str, list[_Token]]:
    """Returns the keyword that the tokens start with, if there is one, and the tokens that follow it."""
    at = 1 if tokens and tokens[0][0] == "_" else 0
    return (tokens[at][1], tokens[at + 1 :]) if tokens[at:] and tokens[at][1] in _ARGUMENTS else ("", tokens)
