"""Writes new files without harm to what is there, and so that a run that is killed can be repeated."""

import contextlib
import os
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from cdk8s_gpu.model import ConfigError


def content_of(path: Path) -> bytes:
    """Returns the file's bytes with Unix line ends, or no bytes if it cannot be read."""
    try:
        return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
    except OSError:
        return b""


def is_in_the_way(path: Path, content: bytes) -> bool:
    """Returns whether anything else than this content is at the path. An earlier run may have written the same."""
    return os.path.lexists(path) and content_of(path) != content.replace(b"\r\n", b"\n")


def write_project(folder: Path, files: Mapping[str, str]) -> None:
    """Writes text files, of which none may exist already with another content."""
    encoded = {name: text.encode() for name, text in files.items()}
    if clashes := [name for name, content in encoded.items() if is_in_the_way(folder / name, content)]:
        raise ConfigError(f"{folder} already has {', '.join(clashes)}. Nothing was written. Give another folder.")
    write_files(folder, encoded)


def write_files(folder: Path, files: Mapping[str, bytes], replaced: Collection[str] = ()) -> None:
    """Writes the files in order, and undoes that on an error. One that exists is left, unless it is `replaced`."""
    with contextlib.ExitStack() as undo:
        try:
            for name, content in files.items():
                path = folder / name
                if name in replaced:
                    earlier = path.read_bytes()
                    _write_whole(path, content)
                    undo.callback(_write_whole, path, earlier)
                elif not os.path.lexists(path):
                    _make_parents(path, undo)
                    _write_whole(path, content)
                    undo.callback(path.unlink)
        except OSError as error:
            cause = f"{error.filename or folder}: {error.strerror}"
            raise ConfigError(f"{cause}. Nothing was written. Give a writable folder.") from None
        undo.pop_all()


def _make_parents(path: Path, undo: contextlib.ExitStack) -> None:
    for step in reversed([above for above in path.parents if not os.path.lexists(above)]):
        if not step.is_dir():  # A step such as `a/..` exists once `a` does.
            step.mkdir()
            undo.callback(step.rmdir)


def _write_whole(path: Path, content: bytes) -> None:
    """Writes a file under another name, and renames it. The name is fixed, so a rerun removes what a kill left."""
    draft = path.with_name(f".{path.name}.cdk8s-gpu-draft")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
