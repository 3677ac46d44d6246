"""Replaces each cluster's folder whole, and touches no file that the library did not write.

New folders are built in a staging folder beside the old ones, and swapped in only once all of them are complete.
"""

import contextlib
import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Container, Iterator
from pathlib import Path

from cdk8s_gpu.analysis.facts.file import NewerFormat
from cdk8s_gpu.model import ConfigError, counted, listed, shown
from cdk8s_gpu.model.manifests import FACTS_FILE, STAGES
from cdk8s_gpu.model.warnings import note, warn
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.ownership import generated_files, written_for
from cdk8s_gpu.output.progress import Progress

Files = dict[str, bytes]
"""Maps each path below a cluster's folder to that file's content."""

Output = dict[str, Files]
"""The files of each cluster, by the name of its folder."""

_STAGING = ".cdk8s-gpu-staging"
_AT_FDCWD = -100
_SWAP = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP.


def read_output(folder: Path) -> Output:
    """Returns the files that an earlier run wrote to `folder`. A copy of a cluster's folder is passed over."""
    output = {}
    for cluster in sorted(folder.iterdir()):
        files = generated_files(cluster)
        if (owner := written_for(cluster, files)) not in (None, cluster.name):
            warn(printable(str(cluster)), f"left out, since it was written for the cluster {shown(owner)}.")
        elif files:
            output[cluster.name] = files
    return output


def write_output(outdir: Path, output: Output, progress: Progress) -> None:
    """Brings `outdir` up to date, and says what was removed, and what was kept though it is no longer rendered."""
    changed: dict[str, _UsersFiles] = {}
    removed: dict[str, list[str]] = {}
    with contextlib.ExitStack() as stack:
        try:
            outdir.mkdir(parents=True, exist_ok=True)
            root = outdir.resolve()  # The working directory may be one of the folders that move.
            stack.enter_context(_locked(root))
            staging = stack.enter_context(_staging(root))
            names = sorted(output.keys() | {entry.name for entry in root.iterdir()})
            for name in names:
                progress.step("Writing clusters", len(names))
                new = output.get(name, {})
                old = _replaceable(outdir / name, new) if name in output else _removable(outdir / name)
                if old != new:
                    changed[name] = _stage(root / name, staging / "new" / name, old, new)
                    removed[name] = sorted(old.keys() - new.keys())
            if changed and not any(output.values()):
                raise ConfigError(
                    f"The app renders no cluster with any object, which would empty {outdir}. Nothing was written. "
                    f"If that is intended, delete {printable(listed(list(changed)))} there yourself, and run again."
                )
            _swap_all(root, staging, list(changed))
        except OSError as error:
            raise ConfigError(
                f"Cannot write {error.filename or outdir}: {error.strerror or error}. The last output is still there. "
                "Check the folder's permissions and free space, then run again."
            ) from None
        for name, users_files in changed.items():
            _settle(users_files, staging / "new" / name, root / name)
    for name, paths in removed.items():
        if name not in output:
            note(outdir / name, f"removed {counted(len(paths), 'generated file')}: the cluster is no longer rendered.")
        elif paths:
            note(outdir / name, f"removed {printable(listed(paths))}.")


def _replaceable(cluster: Path, new: Files) -> Files:
    """Returns the generated files in a rendered cluster's folder. Raises ConfigError if others are in the way."""
    for path in (cluster, *(cluster / stage for stage in STAGES)) if new else ():
        if path.is_symlink() or path.is_file():
            raise ConfigError(f"{path} is a link or a file, and the output needs a folder there. Move it away.")
    old = generated_files(cluster)
    try:
        owner = None if old.get(FACTS_FILE) == new.get(FACTS_FILE) else written_for(cluster, old)
    except NewerFormat:
        raise
    except ConfigError:  # Damaged, as by a merge. Writing it anew is the repair.
        owner = None
    if owner not in (None, cluster.name):
        raise ConfigError(
            f"{cluster} was written for the cluster {shown(owner)}, so nothing was written. Move the folder away. "
            f"If you have renamed that cluster, delete {cluster / FACTS_FILE} instead."
        )
    if cluster.exists() and (taken := [path for path in new if path not in old and os.path.lexists(cluster / path)]):
        listing = "".join(f"\n  {cluster / path}" for path in taken)
        raise ConfigError(
            f"The output would replace what cdk8s-gpu did not write, so nothing was written:{listing}\n"
            "Rename yours or move it away. If the two hold the same object, keep only one of them."
        )
    return old


def _removable(folder: Path) -> Files:
    """Returns the generated files to remove from a folder that is not rendered: none, unless its facts name it."""
    try:
        old = generated_files(folder)
    except PermissionError:  # Someone else's folder, such as lost+found.
        return {}
    try:
        owner = written_for(folder, old)
    except ConfigError:
        reason = f"its {FACTS_FILE} cannot be read"
    else:
        if owner == folder.name or not old:
            return old
        reason = f"it was written for the cluster {shown(owner)}" if owner else f"it has no {FACTS_FILE}"
    advice = "Delete it, or move it out of the output, if it is not to be applied."
    warn(printable(str(folder)), f"no cluster of this name is rendered. The folder was kept, since {reason}. {advice}")
    return {}


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Waits until no other run holds the folder. The lock is on the folder itself, so a killed run leaves none."""
    if sys.platform == "win32":
        yield
        return
    import fcntl  # Windows lacks it.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _staging(outdir: Path) -> Iterator[Path]:
    staging = outdir / _STAGING
    _clear(staging)
    try:
        yield staging
    finally:
        with contextlib.suppress(OSError):  # The output is whole either way, and the next run tries again.
            _clear(staging)


def _clear(staging: Path) -> None:
    """Removes the staging folder, after putting back any cluster's folder that a killed run left parked in it."""
    if staging.is_symlink():
        staging.unlink()
    for parked in staging.glob("parked/*"):
        if not os.path.lexists(staging.parent / parked.name):
            parked.rename(staging.parent / parked.name)
    if staging.exists():
        for folder, _, _ in os.walk(staging):
            if not os.access(folder, os.W_OK):  # A user's read-only folder could not be emptied.
                Path(folder).chmod(0o700)
        shutil.rmtree(staging)


class _UsersFiles:
    """Takes a user's own files along when a cluster's folder is replaced, so that each stays the same file."""

    def __init__(self, generated: Container[str]) -> None:
        self._generated = generated
        self._staged: dict[str, os.stat_result] = {}
        self._folders: list[str] = []

    def link(self, current: Path, staged: Path) -> None:
        """Hard-links each of the user's files into the staged folder, so that it is in place at every instant."""
        staged.mkdir()
        self._folders.append("")
        for path, is_folder in self._entries(current):
            if is_folder:
                (staged / path).mkdir()
                self._folders.append(path)
                continue
            try:
                os.link(current / path, staged / path, follow_symlinks=False)
            except (OSError, NotImplementedError):  # Not every file can be linked. A copy stands in until `settle`.
                shutil.copy2(current / path, staged / path, follow_symlinks=False)
            self._staged[path] = (staged / path).lstat()
        for path in reversed(self._folders):
            shutil.copystat(current / path, staged / path)
            if sys.platform != "win32":
                status = (current / path).stat()
                with contextlib.suppress(PermissionError):  # Only root may give a folder away.
                    os.chown(staged / path, status.st_uid, status.st_gid)

    def settle(self, retired: Path, current: Path) -> None:
        """Moves over the files that `link` could only copy, and repeats the user's saves and deletions since then."""
        left = [path for path, is_folder in self._entries(retired) if not is_folder]
        for path in left:
            target = current / path
            if self._is_as_staged(current, path) if path in self._staged else not os.path.lexists(target):
                with contextlib.suppress(PermissionError):  # Where nothing may be moved, the link or copy stays.
                    target.parent.mkdir(parents=True, exist_ok=True)
                    (retired / path).replace(target)
        for path in self._staged.keys() - left:
            if self._is_as_staged(current, path):
                (current / path).unlink()

    def _is_as_staged(self, current: Path, path: str) -> bool:
        return os.path.lexists(current / path) and os.path.samestat((current / path).lstat(), self._staged[path])

    def _entries(self, folder: Path, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """Yields each path that is not generated, and whether it is a folder. Parents come first."""
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield path, True
                yield from self._entries(Path(entry), f"{path}/")
            elif path not in self._generated:
                yield path, False


def _stage(current: Path, staged: Path, old: Files, new: Files) -> _UsersFiles:
    """Builds a cluster's next folder: the user's own files from the current one, and the new output."""
    users_files = _UsersFiles(old)
    stages = {path.partition("/")[0] for path in (*old, *new)}.intersection(STAGES)
    staged.parent.mkdir(parents=True, exist_ok=True)
    if current.exists():
        for path in (current, *(current / stage for stage in stages)):
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(0, "Permission denied", str(path))
        users_files.link(current, staged)
    for stage in stages:
        (staged / stage).mkdir(parents=True, exist_ok=True)
    for relative, content in new.items():
        # "x" never writes through a link to a file that the user has just made. A Path for each file is slow to build.
        with open(f"{staged}/{relative}", "xb") as file:  # noqa: PTH123
            file.write(content)
    for folder in (*(staged / stage for stage in stages), staged):
        if not any(folder.iterdir()):
            folder.rmdir()
    return users_files


def _settle(users_files: _UsersFiles, retired: Path, current: Path) -> None:
    try:
        if retired.exists():
            users_files.settle(retired, current)
    except OSError as error:
        warn(current, f"a change that you made to your own files during the run may be lost: {error.strerror}.")


def _swap_all(outdir: Path, staging: Path, names: list[str]) -> None:
    done = []
    try:
        for name in names:
            _swap(outdir / name, staging / "new" / name, staging / "parked" / name)
            done.append(name)
    except BaseException:
        for name in done:
            _swap(outdir / name, staging / "new" / name, staging / "parked" / name)
        raise


def _swap(current: Path, staged: Path, parked: Path) -> None:
    """Makes `current` and `staged` trade places, by way of `parked` if need be. Either may be absent."""
    if not current.exists():
        staged.rename(current)
    elif not staged.exists():
        current.rename(staged)
    elif not exchange(current, staged):
        parked.parent.mkdir(exist_ok=True)
        current.rename(parked)
        staged.rename(current)
        parked.rename(staged)


def exchange(first: Path, second: Path) -> bool:
    """Swaps two paths in one step. Returns False, and changes nothing, if the system or file system cannot."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _SWAP)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(bytes(first), bytes(second), _SWAP)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), str(first))
    return not failed
