"""One file's documents as plain data. The content decides between YAML and JSON, not the file's name."""

import contextlib
import json
import re
from collections.abc import Set
from pathlib import Path
from typing import Any

import yaml

from cdk8s_gpu.analysis.reading.json_decoder import Decoder
from cdk8s_gpu.analysis.reading.parsed import TOO_DEEP, Document, ParseError
from cdk8s_gpu.analysis.reading.scalars import Resolver, resolve
from cdk8s_gpu.analysis.reading.text import display_name, read_text
from cdk8s_gpu.analysis.reading.yaml_loader import Loader
from cdk8s_gpu.model.collector import collector_paused
from cdk8s_gpu.model.errors import ConfigError

_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*["}]|\])')
_TEMPLATE = re.compile(r"\{\{-?\s*[.$/a-z]")
_SECOND_TRY_CHARACTERS = 2**22
_YAML_ADVICE = {  # By what is seen in the lines that end at the error.
    r"(?m)^ *\t.*\Z": "Indent with spaces, not tabs.",
    r"(?m)^```.*\Z": "Remove the Markdown fence.",
    "\xa0": "Replace the no-break spaces, which come with text from a web page, with plain ones.",
    r"(?m)^\s*//": "Remove the // comment: neither JSON nor YAML has those.",
    "": "Check the indentation and quotes there.",
}


def read_documents(path: str | Path) -> list[Any]:
    """Returns the documents in a YAML or JSON file, as kubectl reads them. Empty ones are left out."""
    return [document.data for document in locate_documents(path)]


def locate_documents(path: str | Path, unneeded: Set[str] = frozenset()) -> list[Document]:
    """Returns the documents with their lines. To save memory, a list whose key is `unneeded` may be read as empty."""
    return documents_in(read_text(path), display_name(path), unneeded)


def documents_in(text: str, file: str, unneeded: Set[str] = frozenset(), resolve: Resolver = resolve) -> list[Document]:
    """Returns the documents in a file's text. An error names the file and the line."""
    try:
        with collector_paused():
            # kubectl ends the last line, which matters where it is part of a block of text.
            return parse_documents(text if text.endswith("\n") else f"{text}\n", unneeded, resolve)
    except ParseError as error:
        line = min(error.line, text.count("\n") + 1)
        templated = _TEMPLATE.search(_lines_up_to(line, text))
        hint = " If this is a Helm template, pipe in `helm template` instead." if templated else ""
        raise ConfigError(f"{file}:{line}: {error}{hint}") from None


def parse_documents(text: str, unneeded: Set[str] = frozenset(), resolve: Resolver = resolve) -> list[Document]:
    """Returns the documents in any text. Raises ParseError, which has a line and no file."""
    if not _JSON_START.match(text):
        return _parse_yaml(text, unneeded, resolve)
    try:
        return list(Decoder(text, unneeded).documents())
    except json.JSONDecodeError as error:
        # YAML can start like JSON. A large file that does is broken JSON, and is not worth reading again slowly.
        if len(text) < _SECOND_TRY_CHARACTERS or "\n---" in text:
            with contextlib.suppress(ParseError):
                return _parse_yaml(text, unneeded, resolve)
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        advice = "The file may have been cut short." if cut else "Check the commas and quotes there."
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ParseError(error.lineno, f"not valid JSON: {cause[0].lower()}{cause[1:]}. {advice}") from None


def _parse_yaml(text: str, unneeded: Set[str], resolve: Resolver) -> list[Document]:
    try:
        return [document for document in Loader(text, unneeded, resolve).documents() if document.data is not None]
    except yaml.reader.ReaderError as error:
        line = text.partition(chr(error.character))[0].count("\n") + 1
        advice = "Turn off colour in the program that wrote it." if error.character == 0x1B else "Remove it."
        raise ParseError(line, f"YAML does not allow the character U+{error.character:04X}. {advice}") from None
    except yaml.MarkedYAMLError as error:
        line, cause = error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
        if "nesting depth" in cause:  # libyaml reads ahead, and has a limit of its own.
            raise ParseError(line, TOO_DEEP) from None
        if error.context_mark and error.context_mark.line + 1 != line:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        advice = next(advice for sign, advice in _YAML_ADVICE.items() if re.search(sign, _lines_up_to(line, text)))
        raise ParseError(line, f"not valid YAML: {cause}. {advice}") from None


def _lines_up_to(line: int, text: str) -> str:
    """Returns a line and the two before it, since the parser may go on for that long after a mistake."""
    return "\n".join(text.split("\n", line)[max(line - 3, 0) : line])
