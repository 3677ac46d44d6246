"""The config files that agents read from ConfigMaps in the input."""

import functools
from typing import Any

from cdk8s_gpu.analysis.inventory import Objects, Workload
from cdk8s_gpu.analysis.reading.documents import parse_documents
from cdk8s_gpu.analysis.reading.parsed import ParseError
from cdk8s_gpu.model import Json


def config_at(objects: Objects, workload: Workload, path: str) -> Json | None:
    """Returns the agent's config file. It is empty if there is none, and None if it cannot be seen or read.

    The result is cached, so the caller must not change it.
    """
    mounted = objects.mounted(workload, workload.agent_container)
    if path in mounted.files:
        return parse_config(mounted.files[path])
    return None if mounted.hides(path) else {}


@functools.lru_cache(maxsize=256)
def parse_config(text: str) -> Json | None:
    try:
        documents = parse_documents(text)
    except ParseError:
        return None
    data: Any = documents[0].data if documents else {}
    return data if isinstance(data, dict) else None
