"""How reports speak of many clusters: a short list of names, and the table of versions."""

from collections.abc import Iterable, Mapping, Sequence

from cdk8s_gpu.cli.report.parts import Table
from cdk8s_gpu.model import counted

Versions = Iterable[tuple[str, Mapping[str, str]]]
"""Each cluster's name, with each agent's version there."""

_NAMES_SHOWN = 5


def some(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """Returns the first names and a count of the rest, as in `a, b and 7 more`."""
    more = len(names) - most
    return f"{', '.join(names[:most])} and {more:,} more" if more > 0 else ", ".join(names)


def cluster_list(names: Sequence[str], total: int, most: int = _NAMES_SHOWN) -> str:
    """Returns the first of the names, or `all 9 clusters` if they are many and none of the `total` is missing."""
    if len(names) == total > most:
        return f"all {counted(total, 'cluster')}"
    return some(names, most)


def versions_table(versions: Versions, total: int, *, every_name: bool = False) -> Table:
    """Returns a table with a row for each version of each agent, so that it does not grow with the fleet."""
    clusters: dict[tuple[str, str], list[str]] = {}
    for cluster, agents in versions:
        for agent_and_version in agents.items():
            clusters.setdefault(agent_and_version, []).append(cluster)
    most = max(total - 1, _NAMES_SHOWN) if every_name else _NAMES_SHOWN
    rows = [(agent, version, cluster_list(names, total, most)) for (agent, version), names in sorted(clusters.items())]
    return Table(("Agent", "Version", "Clusters"), rows, noun="version", title="Versions")
