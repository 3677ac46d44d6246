"""The input of a command: what would be applied from its paths, and what of that could not be looked into."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.deployers import unread_objects
from cdk8s_gpu.analysis.reading.documents import locate_documents
from cdk8s_gpu.analysis.reading.kustomization import (
    FILE_NAMES,
    KUSTOMIZE_GROUP,
    Kustomization,
    is_kustomization,
    kustomization_in,
    paths_named_in,
    read_kustomization,
)
from cdk8s_gpu.analysis.reading.manifests import Manifest, objects_in, resembles_object, split_clusters
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import STDIN, SUFFIXES, display_name
from cdk8s_gpu.analysis.reading.unread import (
    RENDERED_SUFFIXES,
    Unread,
    stray_kustomization,
    unread_chart,
    unread_file,
    unread_kustomization,
)
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import FACTS_FILE, REPORT_FILE, api_group


class Input(NamedTuple):
    """What was read from some paths."""

    manifests: list[Manifest]
    unread_files: list[Unread]
    """Kustomizations that do more than list files, charts, and skipped files."""
    patched_files: frozenset[str] = frozenset()
    """The files whose objects a kustomization may change in ways that only Kustomize can work out."""

    @property
    def unread(self) -> list[Unread]:
        """Returns the files, and then the objects, that were not looked into."""
        return [*self.unread_files, *self.unread_objects]

    @property
    def unread_objects(self) -> list[Unread]:
        found: list[Unread] = []
        for cluster in split_clusters(self.manifests).values():
            bodies = [manifest.body for manifest in cluster]
            found += [unread for _, unread in unread_objects(bodies)]
        return found


def read_input(paths: Sequence[str | Path], notice: Callable[[str], None] = lambda text: None) -> Input:
    """Reads files, folders and standard input. A folder with a kustomization means what that lists.

    `notice` is told of each file that a kustomization leaves out.
    """
    reader = _Reader(notice)
    manifests: list[Manifest] = []
    for path in _without_reports(paths):
        repeats, unread = reader.repeats, len(reader.unread)
        found = list(reader.read(path))
        if not found and reader.repeats == repeats:
            raise _nothing_read(path, reader.unread[unread:])
        manifests += found
    return Input(manifests, reader.unread, patched_files=frozenset(reader.patched_files))


def read_manifests(paths: Sequence[str | Path]) -> list[Manifest]:
    """Returns the objects under the paths, for a caller that must have them exactly as they would be applied."""
    found = read_input(paths)
    for unread in found.unread_files:
        if found.patched_files and unread.kind == "Kustomization":
            raise ConfigError(f"{unread.name}: {unread.problem} Give a file with the output of `{unread.command}`.")
    return found.manifests


def _without_reports(paths: Sequence[str | Path]) -> list[str | Path]:
    """Leaves out the generated files beside the stage folders, which a shell's * names too."""
    kept = [path for path in paths if Path(path).name not in (FACTS_FILE, REPORT_FILE)]
    if paths and not kept:
        raise ConfigError(f"{paths[0]}: there are no Kubernetes objects in it. Give the folder that it is in.")
    return kept


def _nothing_read(path: str | Path, unread: Sequence[Unread]) -> ConfigError:
    if unread:
        hint = f"{unread[0]}: {unread[0].problem} {unread[0].remedy}"
    elif str(path) == STDIN:
        hint = "Check that the command before the pipe succeeded."
    else:
        hint = "Give rendered YAML or JSON."
    return ConfigError(f"{display_name(path)}: there are no Kubernetes objects in it. {hint}")


class _ListedFileError(ConfigError):
    """The fault of a file that a kustomization lists. Its message already names that kustomization."""


class _Reader:
    """Reads each file once, and keeps track of what it could not look into."""

    def __init__(self, notice: Callable[[str], None]) -> None:
        self.unread: list[Unread] = []
        self.patched_files: set[str] = set()
        self.repeats = 0
        """How often a file was passed over because it had been read."""
        self._notice = notice
        self._seen: set[str] = set()
        self._listed_by: dict[Path, Path] = {}
        self._open_kustomizations: set[Path] = set()

    def read(self, path: str | Path) -> Iterator[Manifest]:
        if not str(path):
            raise ConfigError("A path is empty. Give a file, a folder, or - for standard input.")
        if str(path) != STDIN and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            yield from self._folder(Path(path), above=())
        elif Path(path).name in FILE_NAMES:
            yield from self._kustomization(Path(path))
        elif self._is_new(path):
            yield from self._objects(locate_documents(path), display_name(path))

    def _is_new(self, path: str | Path) -> bool:
        """Returns whether the path is met for the first time. A file that is linked into two clusters is in both."""
        key = os.path.abspath(path)  # noqa: PTH100 (Path.resolve would follow links)
        if key in self._seen:
            self.repeats += 1
            return False
        self._seen.add(key)
        return True

    def _folder(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Manifest]:
        if (kustomization := kustomization_in(folder)) and is_kustomization(kustomization):
            yield from self._kustomization(kustomization)
            return
        if folder.resolve() in above:  # This is a link that leads back up.
            return
        entries = _entries_of(folder)
        is_chart = (folder / "Chart.yaml", False) in entries
        if is_chart and self._is_new(folder / "Chart.yaml"):
            self.unread.append(unread_chart(folder))
        for path, is_folder in entries:
            if is_chart and (path.name in ("templates", "charts", "ci") or path.name.startswith(("Chart.", "values"))):
                continue
            if is_folder:
                yield from self._folder(path, (*above, folder.resolve()))
            elif path.suffix.lower() in RENDERED_SUFFIXES:
                self.unread.append(unread_file(path))
            elif path.suffix.lower() in SUFFIXES and self._is_new(path):
                yield from self._file_in_folder(path)

    def _file_in_folder(self, path: Path) -> Iterator[Manifest]:
        """Yields the file's objects. A file of other data, such as Helm values, is no fault in a folder."""
        documents = locate_documents(path)
        if documents and not any(resembles_object(document.data) for document in documents):
            self.unread.append(unread_file(path))
        else:
            yield from self._objects(documents, str(path))

    def _objects(self, documents: Sequence[Document], file: str) -> Iterator[Manifest]:
        for document in documents:
            if isinstance(document.data, dict) and api_group(document.data) == KUSTOMIZE_GROUP:
                self.unread.append(stray_kustomization(file, document))
            yield from objects_in(document, file)

    def _kustomization(self, path: Path) -> Iterator[Manifest]:
        if path.resolve() in self._open_kustomizations or not self._is_new(path):
            return
        if not is_kustomization(path):  # Flux's object of that name is often saved under this one.
            yield from self._objects(locate_documents(path), display_name(path))
            return
        kustomization = read_kustomization(path)
        repeats, unread = self.repeats, len(self.unread)
        found: list[Manifest] = []
        gaps: list[str] = []
        self._open_kustomizations.add(path.resolve())
        for resource in map(_tidy, kustomization.resources):
            first = self._listed_by.setdefault(Path(os.path.abspath(resource)), path)  # noqa: PTH100 (links stay)
            if first != path:
                name = os.path.relpath(resource, path.parent)
                gaps.append(f"It lists {name}, as {first} does. That was read once, as if both were for one cluster.")
            found += self._listed(path, resource)
        self._open_kustomizations.remove(path.resolve())

        if not (found or gaps or kustomization.unapplied or self.repeats > repeats or self.unread[unread:]):
            gaps.append("It lists no objects, so nothing in its folder counts.")
        if gaps or kustomization.unapplied:
            self.unread.append(unread_kustomization(path, kustomization, gaps))
        if kustomization.unapplied:
            self.patched_files.update(manifest.file for manifest in found)
        self._name_unlisted(path, kustomization)
        yield from (manifest for manifest in found if not _is_local(manifest))

    def _listed(self, kustomization: Path, resource: Path) -> list[Manifest]:
        try:
            if os.path.isdir(resource) or resource.name in FILE_NAMES:  # noqa: PTH112 (Path.is_dir can raise)
                return list(self.read(resource))
            return list(self._file_in_folder(resource)) if self._is_new(resource) else []
        except _ListedFileError:
            raise
        except ConfigError as error:
            raise _ListedFileError(f"{error} It is listed in {kustomization}.") from None

    def _name_unlisted(self, path: Path, kustomization: Kustomization) -> None:
        named = {_tidy(part) for part in (path, *paths_named_in(kustomization.body, path.parent))}
        for entry, is_folder in _entries_of(path.parent):
            if not is_folder and entry.suffix.lower() in SUFFIXES and _tidy(entry) not in named:
                self._notice(f"{entry}: left out, since {path.name} does not list it.")


def _entries_of(folder: Path) -> list[tuple[Path, bool]]:
    """Returns each entry that is not hidden, in order, and whether it is a folder."""
    try:
        return sorted((entry, entry.is_dir()) for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise ConfigError(f"{error.filename}: cannot be read: {error.strerror}.") from None


def _tidy(path: Path) -> Path:
    """Returns `base` for `overlay/../base`, unless a link makes that another place."""
    short = os.path.normpath(path)
    return Path(short if os.path.realpath(short) == os.path.realpath(path) else os.path.realpath(path))


def _is_local(manifest: Manifest) -> bool:
    """Returns whether an annotation makes Kustomize leave the object out of its output."""
    annotations = manifest.body["metadata"].get("annotations")
    return isinstance(annotations, dict) and annotations.get("config.kubernetes.io/local-config", "false") != "false"
