"""The input of a command: what would be applied from its paths, and what of that could not be looked into."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cdk8s_gpu.analysis.reading.deployers import AppliedFolder, applied_folders, unread_objects
from cdk8s_gpu.analysis.reading.documents import documents_in
from cdk8s_gpu.analysis.reading.kustomization import (
    FILE_NAMES,
    KUSTOMIZE_GROUP,
    Kustomization,
    is_kustomization,
    kustomization_in,
    move_to_namespace,
    paths_named_in,
    read_kustomization,
)
from cdk8s_gpu.analysis.reading.manifests import Manifest, objects_in, resembles_object, split_clusters
from cdk8s_gpu.analysis.reading.parsed import Document
from cdk8s_gpu.analysis.reading.scalars import Resolver, resolve, resolve_as_kustomize
from cdk8s_gpu.analysis.reading.strays import is_stray, require_shape
from cdk8s_gpu.analysis.reading.text import STDIN, SUFFIXES, display_name, read_text
from cdk8s_gpu.analysis.reading.unread import (
    RENDERED_SUFFIXES,
    Unread,
    skipped_file,
    stray_kustomization,
    unread_chart,
    unread_file,
    unread_kustomization,
)
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import FACTS_FILE, REPORT_FILE, api_group
from cdk8s_gpu.model.wording import counted

_HOLDS_VARIANTS = re.compile(r"clusters|overlays|environments|envs")
"""By convention, each folder in a folder of this name is for another cluster."""
_MOST_NOTICES = 3


class Input(NamedTuple):
    """What was read from some paths."""

    manifests: list[Manifest]
    unread_files: list[Unread]
    """Kustomizations that do more than list files, charts, and skipped files."""
    patched_files: frozenset[str] = frozenset()
    """The files whose objects a kustomization may change in ways that only Kustomize can work out."""
    parts: Mapping[str, str] = {}
    """For a file of a repository, the folder that it is applied with. Two such folders may be for two clusters."""
    followed: frozenset[tuple[str, int]] = frozenset()
    """The file and line of each Flux Kustomization and Argo CD Application whose folders were read."""

    @property
    def unread(self) -> list[Unread]:
        """Returns the files, and then the objects, that were not looked into."""
        return [*self.unread_files, *self.unread_objects]

    @property
    def unread_objects(self) -> list[Unread]:
        found: list[Unread] = []
        for cluster in split_clusters(self.manifests).values():
            for index, unread in unread_objects([manifest.body for manifest in cluster]):
                if (cluster[index].file, cluster[index].line) not in self.followed:
                    found.append(unread)
        return found


def read_input(paths: Sequence[str | Path], notice: Callable[[str], None] = lambda text: None) -> Input:
    """Reads files, folders and standard input. A folder with a kustomization means what that lists.

    A stray file in a folder is passed over, and named in the result. `notice` is told of the files that
    kustomizations leave out.
    """
    reader = _Reader(skips_strays=True)
    found = reader.read_all(paths)
    left_out = reader.left_out()
    if len(left_out) > _MOST_NOTICES:
        example = left_out[0][0]
        notice(f"{counted(len(left_out), 'file')} left out, since no kustomization lists them, such as {example}.")
    else:
        for file, kustomization in left_out:
            notice(f"{file}: left out, since {kustomization.name} does not list it.")
    return found


def read_manifests(paths: Sequence[str | Path]) -> list[Manifest]:
    """Returns the objects under the paths, for a caller that must have them exactly as they would be applied."""
    found = _Reader(skips_strays=False).read_all(paths)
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
    """Reads each file once, and keeps track of what it could not look into.

    Each method returns all the objects under its path, even if they were read before. `found` says that the path was
    come across in a folder, and not named by the user.
    """

    def __init__(self, skips_strays: bool) -> None:
        self._skips_strays = skips_strays
        self._manifests: list[Manifest] = []
        self._unread: list[Unread] = []
        self._under: dict[str, list[Manifest]] = {}
        self._patched: set[str] = set()
        self._parts: dict[str, str] = {}
        self._listed_by: dict[str, Path] = {}
        self._listed_files: set[str] = set()
        self._settings: set[str] = set()
        """The files that kustomizations name as something other than resources, such as patches."""
        self._beside: list[tuple[Path, Path]] = []
        self._open_kustomizations: set[Path] = set()

    def read_all(self, paths: Sequence[str | Path]) -> Input:
        for path in _without_reports(paths):
            unread = len(self._unread)
            if not self._read(path, found=False):
                raise _nothing_read(path, self._unread[unread:])
        folders = [Path(path) for path in paths if os.path.isdir(path)]  # noqa: PTH112 (Path.is_dir can raise)
        followed = self._follow_deployers(folders)
        patches = self._settings - self._listed_files - {_key(path) for path in paths}
        manifests = [manifest for manifest in self._manifests if not (patches and _key(manifest.file) in patches)]
        return Input(manifests, self._unread, frozenset(self._patched), self._parts, followed)

    def left_out(self) -> list[tuple[Path, Path]]:
        """Returns each file that nothing names, with the kustomization beside it."""
        named = self._under.keys() | self._settings
        return [(file, kustomization) for file, kustomization in self._beside if _key(file) not in named]

    def _read(self, path: str | Path, found: bool) -> list[Manifest]:
        if not str(path):
            raise ConfigError("A path is empty. Give a file, a folder, or - for standard input.")
        if str(path) != STDIN and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            return self._folder(Path(path), found, above=())
        if Path(path).name in FILE_NAMES:
            return self._kustomization(Path(path), found)
        return self._file(path, found)

    def _folder(self, folder: Path, found: bool, above: tuple[Path, ...]) -> list[Manifest]:
        if (kustomization := kustomization_in(folder)) and is_kustomization(kustomization):
            return self._kustomization(kustomization, found)
        if folder.resolve() in above:  # This is a link that leads back up.
            return []
        entries = _entries_of(folder)
        is_chart = (folder / "Chart.yaml", False) in entries
        if is_chart and _key(folder / "Chart.yaml") not in self._under:
            self._under[_key(folder / "Chart.yaml")] = []
            self._unread.append(unread_chart(folder))
        manifests: list[Manifest] = []
        for path, is_folder in entries:
            if is_chart and (path.name in ("templates", "charts", "ci") or path.name.startswith(("Chart.", "values"))):
                continue
            if is_folder:
                inside = self._folder(path, True, (*above, folder.resolve()))
                if kustomization_in(path) or _HOLDS_VARIANTS.fullmatch(folder.resolve().name):
                    self._parts |= {one.file: str(path) for one in inside if one.file not in self._parts}
                manifests += inside
            elif path.suffix.lower() in RENDERED_SUFFIXES and _key(path) not in self._under:
                self._under[_key(path)] = []
                self._unread.append(unread_file(path))
            elif path.suffix.lower() in SUFFIXES:
                manifests += self._file(path, found=True, may_be_data=True)
        return manifests

    def _file(
        self, path: str | Path, found: bool, may_be_data: bool = False, is_listed: bool = False
    ) -> list[Manifest]:
        """Returns the file's objects. Where it `may_be_data`, such as Helm values, it need not have any."""
        if _key(path) in self._under:
            return self._under[_key(path)]
        manifests = self._under[_key(path)] = []
        name, text = display_name(path), ""
        resolver: Resolver = resolve_as_kustomize if is_listed else resolve
        try:
            text = read_text(path)
            documents = documents_in(text, name, resolve=resolver)
        except ConfigError as error:
            self._skip(path, text, [error], found)
            return manifests
        if may_be_data and documents and not any(resembles_object(document.data) for document in documents):
            self._unread.append(unread_file(Path(path)))
            return manifests
        errors = []
        for document in documents:
            try:
                manifests += self._objects(document, name, found)
            except ConfigError as error:
                errors.append(error)
        self._skip(path, text, errors, found)
        if is_listed:
            manifests[:] = [manifest for manifest in manifests if not _is_local(manifest)]
        self._manifests += manifests
        return manifests

    def _objects(self, document: Document, file: str, found: bool) -> list[Manifest]:
        if isinstance(document.data, dict) and api_group(document.data) == KUSTOMIZE_GROUP:
            self._unread.append(stray_kustomization(file, document))
        manifests = list(objects_in(document, file))
        for manifest in manifests if found and self._skips_strays else ():
            require_shape(manifest)
        return manifests

    def _skip(self, path: str | Path, text: str, errors: Sequence[ConfigError], found: bool) -> None:
        """Records a file's first error if the file is a stray one, and raises it if not."""
        if not errors:
            return
        if not (found and self._skips_strays and is_stray(Path(path), text)):
            raise errors[0]
        self._unread.append(skipped_file(Path(path), errors[0]))

    def _kustomization(self, path: Path, found: bool) -> list[Manifest]:
        if not is_kustomization(path):  # Flux's object of that name is often saved under this one.
            return self._file(path, found)
        if path.resolve() in self._open_kustomizations or _key(path) in self._under:
            return self._under.get(_key(path), [])
        manifests = self._under[_key(path)] = []
        try:
            kustomization = read_kustomization(path)
        except ConfigError as error:
            self._skip(path, "", [error], found)
            return manifests
        unread, gaps = len(self._unread), []
        self._open_kustomizations.add(path.resolve())
        for resource in map(_tidy, kustomization.resources):
            first = self._listed_by.setdefault(_key(resource), path)
            if first != path:
                name = os.path.relpath(resource, path.parent)
                gaps.append(f"It lists {name}, as {first} does. That was read once, as if both were for one cluster.")
            manifests += self._listed(path, resource, found)
        self._open_kustomizations.remove(path.resolve())

        if not (manifests or gaps or kustomization.unapplied or self._unread[unread:]):
            gaps.append("It lists no objects, so nothing in its folder counts.")
        if gaps or kustomization.unapplied:
            self._unread.append(unread_kustomization(path, kustomization, gaps))
        is_component = kustomization.body.get("kind") == "Component"  # Whatever includes it may change it.
        is_changed = bool(kustomization.unapplied or is_component or (gaps and kustomization.namespace))
        self._apply(manifests, kustomization.namespace, is_changed)
        for manifest in manifests:  # They are applied with this one, and not with the folders that it lists.
            self._parts.pop(manifest.file, None)
        self._note_other_files(path, kustomization)
        return manifests

    def _listed(self, kustomization: Path, resource: Path, found: bool) -> list[Manifest]:
        try:
            if os.path.isdir(resource) or resource.name in FILE_NAMES:  # noqa: PTH112 (Path.is_dir can raise)
                return self._read(resource, found)
            self._listed_files.add(_key(resource))
            return self._file(resource, found, may_be_data=True, is_listed=True)
        except _ListedFileError:
            raise
        except ConfigError as error:
            raise _ListedFileError(f"{error} It is listed in {kustomization}.") from None

    def _apply(self, manifests: Sequence[Manifest], namespace: str, is_changed: bool) -> None:
        if namespace:
            move_to_namespace([manifest.body for manifest in manifests], namespace)
        if is_changed:
            self._patched.update(manifest.file for manifest in manifests)

    def _note_other_files(self, path: Path, kustomization: Kustomization) -> None:
        settings = {key: value for key, value in kustomization.body.items() if key in kustomization.unapplied}
        self._settings.update(_key(_tidy(named)) for named in paths_named_in(settings, path.parent))
        for entry, is_folder in _entries_of(path.parent):
            if not is_folder and entry.suffix.lower() in SUFFIXES:
                self._beside.append((_tidy(entry), path))

    def _follow_deployers(self, roots: Sequence[Path]) -> frozenset[tuple[str, int]]:
        """Reads the folders in `roots` that Flux and Argo CD apply. Returns the objects that do nothing else."""
        followed = set()
        for manifest in self._manifests:  # The list grows as folders are read.
            outcomes = [self._follow(manifest.file, applied, roots) for applied in applied_folders(manifest.body)]
            if outcomes and all(outcomes):
                followed.add((manifest.file, manifest.line))
        return frozenset(followed)

    def _follow(self, file: str, applied: AppliedFolder, roots: Sequence[Path]) -> bool:
        folder = _folder_in(roots, applied.path, file)
        if folder is None:
            return False
        manifests = self._folder(folder, found=True, above=())
        self._apply(manifests, applied.namespace, applied.is_changed)
        self._parts |= {manifest.file: str(folder) for manifest in manifests if manifest.file not in self._parts}
        return not applied.is_changed


def _key(path: str | Path) -> str:
    """Returns what tells one file from another. A file that is linked into two clusters is in both."""
    return os.path.abspath(path)  # noqa: PTH100 (Path.resolve would follow links)


def _folder_in(roots: Sequence[Path], path: str, file: str) -> Path | None:
    """Returns the folder that `file` names by its path in the repository, if that is inside one of the roots."""
    if not path.strip("./"):  # This may be the top of any other repository.
        return None
    for top in Path(_key(file)).parents:
        folder = Path(_key(top / path.lstrip("/")))
        for root in roots:
            if folder.is_relative_to(_key(root)) and os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir can raise)
                return root / folder.relative_to(_key(root))
    return None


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
