"""From a path to text, in whichever Unicode encoding it was saved."""

import json
import sys
from pathlib import Path
from typing import BinaryIO

from cdk8s_gpu.analysis.reading.parsed import MAX_BYTES
from cdk8s_gpu.model.errors import ConfigError

STDIN = "-"
SUFFIXES = (".yaml", ".yml", ".json")
"""How the names of the files end that are read from a folder."""


def display_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == STDIN else str(path)


def read_text(path: str | Path) -> str:
    """Returns the text of a file, or of standard input for `-`, with no byte order marks and LF for CRLF."""
    name = display_name(path)
    try:
        data = _read_bytes(path)
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{name}: larger than {MAX_BYTES // 2**20} MiB, which is the limit. Split the file.")
        text = data.decode(json.detect_encoding(data))
    except FileNotFoundError:
        raise ConfigError(f"{name}: there is no such file or folder. Check the path.") from None
    except IsADirectoryError:
        raise ConfigError(f"{name}: this is a folder. Give a file.") from None
    except OSError as error:
        raise ConfigError(f"{name}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        raise ConfigError(
            f"{name}:{line}: byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text. "
            "Save the file as UTF-8, or unpack it if it is compressed."
        ) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")  # Files that were joined with cat keep their marks.


def _read_bytes(path: str | Path) -> bytearray:
    if str(path) != STDIN:
        with Path(path).open("rb") as file:
            return _up_to_limit(file)
    if sys.stdin is None or sys.stdin.isatty():
        raise ConfigError("<stdin>: nothing is piped in. Pipe YAML or JSON to the command, or give a path.")
    return _up_to_limit(sys.stdin.buffer)


def _up_to_limit(stream: BinaryIO) -> bytearray:
    """Reads the stream in pieces, since `read(n)` reserves n bytes however short the input is."""
    data = bytearray()
    while len(data) <= MAX_BYTES and (piece := stream.read(2**20)):
        data += piece
    return data
