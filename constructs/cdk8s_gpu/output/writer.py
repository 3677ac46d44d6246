"""Replaces each cluster's folder whole, and touches no file that the library did not write.

New folders are built in a staging folder beside the old ones, and swapped in only once all of them are complete.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from cdk8s_gpu.analysis.facts.file import NewerFormat
from cdk8s_gpu.model import ConfigError, counted, listed, shown
from cdk8s_gpu.model.manifests import FACTS_FILE, STAGES
from cdk8s_gpu.model.warnings import note, warn
from cdk8s_gpu.model.wording import printable
from cdk8s_gpu.output.file_system import exchange, locked
from cdk8s_gpu.output.ownership import generated_files, written_for
from cdk8s_gpu.output.progress import Progress
from cdk8s_gpu.output.users_files import UsersFiles

Files = dict[str, bytes]
"""From each path below a cluster's folder to that file's content."""

Output = dict[str, Files]
"""The files of each cluster, by the name of its folder."""

_STAGING = ".cdk8s-gpu-staging"


def read_output(folder: Path) -> Output:
    """The files that an earlier run wrote to `folder`. A copy of a cluster's folder is passed over."""
    output = {}
    for cluster in sorted(folder.iterdir()):
        files = generated_files(cluster)
        if (owner := written_for(cluster, files)) not in (None, cluster.name):
            warn(printable(str(cluster)), f"left out, since it was written for the cluster {shown(owner)}.")
        elif files:
            output[cluster.name] = files
    return output


def write_output(outdir: Path, output: Output, progress: Progress) -> None:
    """Bring `outdir` up to date, and say what was removed, and what was kept though it is no longer rendered."""
    changed: dict[str, UsersFiles] = {}
    removed: dict[str, list[str]] = {}
    with contextlib.ExitStack() as stack:
        try:
            outdir.mkdir(parents=True, exist_ok=True)
            root = outdir.resolve()  # The working directory may be one of the folders that move.
            stack.enter_context(locked(root))
            staging = stack.enter_context(_staging(root))
            names = sorted(output.keys() | {entry.name for entry in root.iterdir()})
            for name in names:
                progress.step("Writing clusters", len(names))
                new = output.get(name, {})
                old = _replaceable(outdir / name, new) if name in output else _removable(outdir / name)
                if old != new:
                    changed[name] = _stage(root / name, staging / "new" / name, old, new)
                    removed[name] = sorted(old.keys() - new.keys())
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
    """The old files of a cluster that is rendered. Raises ConfigError if anything else is in the way of the new."""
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
    """The old files of a folder that is not rendered. They are ours to remove only if its facts name it."""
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
def _staging(outdir: Path) -> Iterator[Path]:
    staging = outdir / _STAGING
    _clear(staging)
    try:
        yield staging
    finally:
        with contextlib.suppress(OSError):  # The output is whole either way, and the next run tries again.
            _clear(staging)


def _clear(staging: Path) -> None:
    """Remove the staging folder. A run that stopped during a swap may have left a cluster's only copy there."""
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


def _stage(current: Path, staged: Path, old: Files, new: Files) -> UsersFiles:
    """Build a cluster's next folder: the user's own files from the current one, and the new output."""
    users_files = UsersFiles(old)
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


def _settle(users_files: UsersFiles, retired: Path, current: Path) -> None:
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
    """Make the two trade places. Either may be absent."""
    if not current.exists():
        staged.rename(current)
    elif not staged.exists():
        current.rename(staged)
    elif not exchange(current, staged):
        parked.parent.mkdir(exist_ok=True)
        current.rename(parked)
        staged.rename(current)
        parked.rename(staged)
