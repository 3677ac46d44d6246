"""The input of a command: what would be applied from its paths, and what of that could not be looked into."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading import unread_files
from cdk8s_gpu.analysis.reading.deployers import unread_objects
from cdk8s_gpu.analysis.reading.documents import locate_documents
from cdk8s_gpu.analysis.reading.kustomization import (
    FILE_NAMES,
    KUSTOMIZE_GROUP,
    Kustomization,
    is_kustomization,
    read_kustomization,
)
from cdk8s_gpu.analysis.reading.manifests import (
    SUFFIXES,
    FileReader,
    Manifest,
    entries_of,
    kustomization_in,
    object_paths,
    read_manifests,
    split_clusters,
    without_objects,
)
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.text import STDIN, display_name
from cdk8s_gpu.analysis.reading.unread import Unread
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import api_group


class Input(NamedTuple):
    manifests: list[Manifest]
    unread_files: list[Unread]
    """Kustomizations that do more than list files, charts, and skipped files."""
    has_kustomization: bool = False
    patched_files: frozenset[str] = frozenset()
    """The files whose objects a kustomization may change in ways that only Kustomize can work out."""

    @property
    def unread(self) -> list[Unread]:
        """The files, and then the objects, that were not looked into."""
        return [*self.unread_files, *self.unread_objects]

    @property
    def unread_objects(self) -> list[Unread]:
        clusters = ([manifest.body for manifest in cluster] for cluster in split_clusters(self.manifests).values())
        return [unread for bodies in clusters for _, unread in unread_objects(bodies)]


def read_input(paths: Sequence[str | Path], notice: Callable[[str], None] = lambda text: None) -> Input:
    """Unlike `read_manifests`, this takes a folder with a kustomization to mean what that lists."""
    reader = _InputReader(notice)
    manifests: list[Manifest] = []
    for path in object_paths(paths):
        repeats, unread, reader.broken = reader.repeats, len(reader.unread), []
        found = list(reader.read(path))
        is_empty = not found and reader.repeats == repeats
        # Earlier releases read a folder file by file. Where that works, these two faults are only reported.
        if (reader.broken or is_empty) and not (reader.unread[unread:] and plain_reading([path])):
            raise reader.broken[0] if reader.broken else _nothing_read(path, reader.unread[unread:])
        manifests += found
    return Input(manifests, reader.unread, reader.has_kustomization, frozenset(reader.patched_files))


def plain_reading(paths: Sequence[str | Path]) -> list[Manifest]:
    """What `read_manifests` finds, or nothing if it refuses the paths. Standard input cannot be read again."""
    try:
        return read_manifests([path for path in paths if str(path) != STDIN])
    except ConfigError:
        return []


def _nothing_read(path: str | Path, unread: Sequence[Unread]) -> ConfigError:
    if not unread:
        return without_objects(path)
    first = unread[0]
    return ConfigError(f"{path}: there are no Kubernetes objects in it. {first}: {first.problem} {first.remedy}")


class _InputReader(FileReader):
    def __init__(self, notice: Callable[[str], None]) -> None:
        super().__init__(notice)
        self.unread: list[Unread] = []
        self.broken: list[ConfigError] = []
        """The faults of files that a kustomization lists."""
        self.has_kustomization = False
        self.patched_files: set[str] = set()
        self._listed_by: dict[Path, Path] = {}
        self._open: set[Path] = set()

    def _folder(self, folder: Path, above: tuple[Path, ...], patches: set[Path]) -> Iterator[Manifest]:
        if (kustomization := kustomization_in(folder)) and is_kustomization(kustomization):
            yield from self._resources(kustomization)
            return
        if folder.resolve() in above:  # A link that leads back up.
            return
        entries = entries_of(folder)
        is_chart = (folder / "Chart.yaml", False) in entries
        if is_chart and self._is_new(folder / "Chart.yaml"):
            self.unread.append(unread_files.unread_chart(folder))
        for path, is_folder in entries:
            if is_chart and (path.name in ("templates", "charts", "ci") or path.name.startswith(("Chart.", "values"))):
                continue
            if is_folder:
                yield from self._folder(path, (*above, folder.resolve()), patches)
            elif path.suffix.lower() in unread_files.RENDERED_SUFFIXES:
                self._skip(path)
            elif path.suffix.lower() in SUFFIXES and self._is_new(path):
                yield from self._file_in_folder(path)

    def _objects(self, documents: Sequence[Document], file: str) -> Iterator[Manifest]:
        for document in documents:
            if isinstance(document.data, dict) and api_group(document.data) == KUSTOMIZE_GROUP:
                self.unread.append(unread_files.stray_kustomization(file, document))
        return super()._objects(documents, file)

    def _skip(self, path: Path) -> None:
        self.unread.append(unread_files.unread_file(path))

    def _resources(self, path: Path) -> Iterator[Manifest]:
        if path.resolve() in self._open or not self._is_new(path):
            return
        if not is_kustomization(path):  # Flux's object of that name is often saved under this one.
            yield from self._objects(locate_documents(path), display_name(path))
            return
        self.has_kustomization = True
        kustomization, gaps = read_kustomization(path), list[str]()
        self._open.add(path.resolve())
        repeats, unread = self.repeats, len(self.unread)
        found = [manifest for part in kustomization.resources for manifest in self._listed(path, _tidy(part), gaps)]
        self._open.remove(path.resolve())
        if not (found or gaps or kustomization.unapplied or self.repeats > repeats or self.unread[unread:]):
            gaps.append("It lists no objects, so nothing in its folder counts.")
        if gaps or kustomization.unapplied:
            self.unread.append(unread_files.unread_kustomization(path, kustomization, gaps))
        if kustomization.unapplied:
            self.patched_files.update(manifest.file for manifest in found)
        self._name_unlisted(path, kustomization)
        yield from (manifest for manifest in found if not _is_local(manifest))

    def _listed(self, path: Path, resource: Path, gaps: list[str]) -> list[Manifest]:
        name = os.path.relpath(resource, path.parent)
        first = self._listed_by.setdefault(Path(os.path.abspath(resource)), path)  # noqa: PTH100 (links stay)
        if first != path:
            gaps.append(f"It lists {name}, as {first} does. That was read once, as if both were for one cluster.")
        try:
            if os.path.isdir(resource) or resource.name in FILE_NAMES:  # noqa: PTH112 (Path.is_dir can raise)
                return list(self.read(resource))
            return list(self._file_in_folder(resource)) if self._is_new(resource) else []
        except ConfigError as error:
            self.broken.append(ConfigError(f"{error} It is listed in {path}."))
            gaps.append(f"It lists {name}, which could not be read: {error}")
            return []

    def _name_unlisted(self, path: Path, kustomization: Kustomization) -> None:
        named = {_tidy(part) for part in (path, *unread_files.parts_of(path, kustomization))}
        for entry, is_folder in entries_of(path.parent):
            if not is_folder and entry.suffix.lower() in SUFFIXES and _tidy(entry) not in named:
                self._notice(f"{entry}: left out, since {path.name} does not list it.")


def _tidy(path: Path) -> Path:
    """`base` for `overlay/../base`, unless a link makes that another place."""
    short = os.path.normpath(path)
    return Path(short if os.path.realpath(short) == os.path.realpath(path) else os.path.realpath(path))


def _is_local(manifest: Manifest) -> bool:
    """Kustomize leaves such an object out of its output."""
    annotations = manifest.body["metadata"].get("annotations")
    return isinstance(annotations, dict) and annotations.get("config.kubernetes.io/local-config", "false") != "false"
