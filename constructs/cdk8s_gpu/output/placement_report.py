"""PLACEMENT.md: what each pool gets, for whoever reviews a change.

A pool's section depends on nothing but that pool and what runs on it, so a line changes only for a reason.
"""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.checks import ClusterView
from cdk8s_gpu.analysis.descriptions import Job, PoolFact
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, Placement, explain
from cdk8s_gpu.analysis.placement.notes import notes_on_pool
from cdk8s_gpu.analysis.summary import Offer, Provider, Summary, job_order, summarize, summarize_unplaced
from cdk8s_gpu.model import counted
from cdk8s_gpu.model.manifests import REPORT_FILE
from cdk8s_gpu.model.versions import version_text
from cdk8s_gpu.output.markdown import markdown_code, markdown_table, markdown_text
from cdk8s_gpu.output.ownership import header

_COLUMNS = ("Job", "Done by", "Version", "Resources and health conditions")
_EXPECTED = (Job.PLUGIN, Job.HEALTH)
"""These jobs have a row in the table of an accelerator pool even if no agent does them."""


def placement_report(name: str, cluster: ClusterView) -> bytes:
    platform = markdown_code(cluster.platform.name) if cluster.platform else "not stated"
    version = version_text(cluster.kubernetes) if cluster.kubernetes else "not stated"
    lines = [
        *(f"# What each pool of {markdown_code(name)} gets", ""),
        *(f"- Platform: {platform}", f"- Kubernetes: {version}", ""),
        "This follows from the manifests and the declared pools. What is installed in other ways is not known,",
        "but for what the platform is stated to run. Counts are for one node.",
    ]
    pools: dict[str, list[Group]] = {}
    for group in cluster.groups:
        pools.setdefault(group.node.pool, []).append(group)
    for pool in sorted(pools):
        lines += _sections(cluster.placement, pools[pool])
    if not pools:
        lines += ["", "## No pools are declared", ""]
        lines += ["So it is not known where these run. Give the `GpuCluster` its `node_pools`."]
        lines += _table(summarize_unplaced(cluster.inventory), {}, ())
    return header(REPORT_FILE) + "\n".join([*lines, ""]).encode()


def _sections(placement: Placement, groups: Sequence[Group]) -> Iterator[str]:
    """Yields the lines of a section for each kind of node in a pool. Kinds that get the same agents share one."""
    alike: dict[tuple[str, ...], list[Node]] = {}
    for group in groups:
        summary = summarize(placement, group)
        unsure = (one.workload for providers in summary.jobs.values() for one in providers if one.runs is Answer.MAYBE)
        doubts = {str(workload): explain(placement, group, workload).problem for workload in unsure if workload}
        table = _table(summary, doubts, _EXPECTED if group.node.hardware.vendors else ())
        alike.setdefault((_hardware(group.node), *table, *_facts(summary.facts)), []).extend(group.nodes)
    for title, lines in sorted((node_names(nodes)[0], lines) for lines, nodes in alike.items()):
        yield from ("", f"## {markdown_code(title)}", "", *lines)
    for note in notes_on_pool(groups):
        yield from ("", f"Note on {markdown_code(groups[0].node.pool)}: {markdown_text(note)}")


def _hardware(node: Node) -> str:
    hardware = node.hardware
    platform = f" Platform: {markdown_code(node.platform.name)}." if node.platform else ""
    if hardware.vendors is None:
        return f"The hardware is not known. An agent advertises its resources only if the nodes have it.{platform}"
    if not hardware.vendors:
        return f"No accelerator.{platform}"
    count = f"{hardware.gpu_count} in each node" if hardware.gpu_count else "how many is not known (`gpu_count`)"
    return f"{hardware} accelerators: {count}.{platform}"


def _table(summary: Summary, doubts: dict[str, str], expected: Sequence[str]) -> list[str]:
    rows = []
    for job in sorted({*summary.jobs, *expected}, key=job_order):
        providers = summary.jobs.get(job, ())
        who = [_who(provider, doubts.get(str(provider.workload), "")) for provider in providers] or ["**nobody**"]
        versions = [markdown_code(provider.version) if provider.version else "not known" for provider in providers]
        gives = [line for provider in providers for line in _gives(job, provider)]
        rows.append([markdown_text(job), *map("<br>".join, (who, versions, gives))])
    return ["", *markdown_table(_COLUMNS, rows)] if rows else ["", "No agent is known to run here."]


def _facts(facts: Sequence[PoolFact]) -> list[str]:
    rows = [[markdown_text(fact.title), markdown_code(fact.value), markdown_text(fact.detail)] for fact in facts]
    return ["", *markdown_table(("Setting", "Value", "Details"), rows)] if rows else []


def _who(provider: Provider, doubt: str) -> str:
    if provider.workload is None:
        return f"the platform, {markdown_code(provider.title)}"
    name = provider.workload.name
    who = markdown_code(name) if provider.title == name else f"{markdown_text(provider.title)} ({markdown_code(name)})"
    return f"**maybe** {who}: it {markdown_text(doubt)}" if doubt else who


def _gives(job: str, provider: Provider) -> list[str]:
    lines = [*map(_offer, provider.offers), *map(markdown_code, provider.conditions)]
    return lines or (["its checks are not known"] if job in (Job.HEALTH, Job.PROBLEM_DETECTOR) else [])


def _offer(offer: Offer) -> str:
    """Describes a resource, as in "`nvidia.com/gpu`: 32 (8 devices, time-sliced, 4 replicas each)"."""
    count = str(offer.count or "count not known")
    if offer.between and offer.bounds:
        count = "{} to {}".format(*offer.bounds)
    if offer.replicas is None:
        details = ["sharing not known"]
    elif offer.sharing:
        devices = [counted(offer.devices, "device")] if offer.devices else []
        details = [*devices, offer.sharing, f"{counted(offer.replicas, 'replica')} each"]
    else:
        details = ["not shared"]
    return f"{markdown_code(offer.name)}: {count} ({'; '.join(filter(None, (', '.join(details), offer.note)))})"
