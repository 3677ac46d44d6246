"""Which files in a cluster's folder the library wrote, and for which cluster."""

import os
from pathlib import Path

from cdk8s_gpu.analysis.facts.file import read_document
from cdk8s_gpu.model.manifests import FACTS_FILE, REPORT_FILE, STAGES, generated_notice


def header(file_name: str) -> bytes:
    """Returns the first lines of a generated manifest or report, which mark it as generated."""
    notice = generated_notice(file_name)
    return (f"<!-- {notice} -->\n" if file_name == REPORT_FILE else f"---\n# {notice}\n").encode()


def is_generated(file_name: str, content: bytes) -> bool:
    if file_name == FACTS_FILE:
        return generated_notice(file_name).encode() in content
    start = content[:600].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")  # As Windows saves it.
    return start.removeprefix(b"---\n").startswith(header(file_name).removeprefix(b"---\n"))  # Formatters drop `---`.


def generated_files(cluster: Path) -> dict[str, bytes]:
    """Returns the content of each generated file by its path in the folder. A link never counts as generated."""
    files: dict[str, bytes] = {}
    if cluster.name.startswith("."):
        return files
    for prefix in ("", *(f"{stage}/" for stage in STAGES)):
        folder = cluster / prefix
        if cluster.is_symlink() or folder.is_symlink() or not folder.is_dir():
            continue
        for entry in os.scandir(folder):
            candidate = entry.name.endswith(".yaml") if prefix else entry.name in (FACTS_FILE, REPORT_FILE)
            if candidate and entry.is_file(follow_symlinks=False):
                content = Path(entry).read_bytes()
                if is_generated(entry.name, content):
                    files[prefix + entry.name] = content
    return files


def written_for(cluster: Path, generated: dict[str, bytes]) -> str | None:
    """Returns the cluster that the folder's facts name, or None without facts. Raises ConfigError on damaged ones."""
    return read_document(cluster / FACTS_FILE)["name"] if FACTS_FILE in generated else None
