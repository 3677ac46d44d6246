"""What a change means for each pool, as sentences: its resources, health checks, agents, restarts and privileges."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from cdk8s_gpu.analysis.diff.losses import Loss
from cdk8s_gpu.analysis.diff.node_effects import NodeEffects
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, Group, explain
from cdk8s_gpu.analysis.summary import OTHER, Offer, Provider, Summary, summarize, summarize_unplaced
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.vendors import VENDORS

Topic = Literal["pending", "resource", "health", "pool", "agent", "pods", "gains"]
"""From the gravest down."""

_Sentences = Iterator[tuple[Topic, str]]
_LEFT_BEHIND = (
    "Nodes keep a dropped condition, with its last value. The command that removes it is under "
    '"Removing a condition" in the manual\'s docs/health-agents.md'
)


class Statement(NamedTuple):
    topic: Topic
    text: str
    pool: str = ""
    """The pool, or the part of it that is meant. Empty if no pool is known."""
    pods: int = 0
    """For the topics `pods` and `pending`: how many. A declared pool has no number."""


def meaning_on_nodes(effects: NodeEffects, losses: Sequence[Loss]) -> list[Statement]:
    lost = {(loss.agent, loss.pool) for loss in losses}
    found: dict[tuple[Topic, str, str], list[Node]] = {}
    for (before, after), nodes in effects.alike.items():
        for topic, text in dict.fromkeys(_on_group(effects, before, after, lost)):
            found.setdefault((topic, text, nodes[0].pool), []).extend(nodes)
    sizes = Counter(node.pool for node in effects.ground.after)
    statements = []
    for (topic, text, _), nodes in found.items():
        pods = len(nodes) if topic in ("pods", "pending") and not nodes[0].declared else 0
        statements.append(Statement(topic, text, _place(nodes, sizes, counts=not pods), pods))
    return statements + [Statement("pool", "no longer declared", pool) for pool in effects.ground.removed_pools]


def meaning_without_nodes(before: Inventory, after: Inventory, losses: Sequence[Loss]) -> list[Statement]:
    """Of known agents only. For any other DaemonSet, its fields say all that is known."""
    old, new = (
        Summary({job: found for job, found in summarize_unplaced(side).jobs.items() if job != OTHER})
        for side in (before, after)
    )
    sentences = [*_health(old, new), *_agents(old, new, {loss.agent for loss in losses})]
    # Several plugins may offer one resource, each on its own nodes.
    plugins = [{_key(one): one for one in side.sure() if one.offers} for side in (old, new)]
    for key in plugins[0].keys() & plugins[1].keys():
        changes = _resources(*({offer.name: offer for offer in side[key].offers} for side in plugins))
        whose = f" ({key.partition('/')[2]})" if len(plugins[1]) > 1 else ""
        sentences += ((topic, text + whose) for topic, text in changes)
    return [Statement(topic, text) for topic, text in sorted(set(sentences))]


def _place(nodes: Sequence[Node], pool_sizes: Counter[str], counts: bool) -> str:
    if nodes[0].declared:
        return node_names(nodes)[0]
    pool, size = nodes[0].pool or ("other nodes" if len(pool_sizes) > 1 else ""), pool_sizes[nodes[0].pool]
    part = f"{len(nodes):,} of {size:,} nodes" if counts and len(nodes) < size else ""
    return f"{pool} ({part})" if pool and part else pool or part


def _on_group(effects: NodeEffects, before: Group, after: Group, lost: set[tuple[str, str]]) -> _Sentences:
    pool, is_new = after.node.pool, after.node.pool in effects.ground.added_pools
    old = Summary({}) if is_new else summarize(effects.before, before)
    if gpu_count := _gpus_behind(before.node, old):
        old = summarize(effects.before, before, gpu_count)
    new = summarize(effects.after, after, gpu_count)
    if is_new:
        yield "pool", "newly declared"
    for workload, reason in effects.newly_pending(before, after):
        yield "pending", f"{workload.name} stays Pending: {reason}"
    yield from _resources(old.offers, new.offers)
    yield from _health(old, new)
    yield from _agents(old, new, {agent for agent, where in lost if where == pool})
    surely = {_key(provider) for provider in old.sure()}
    for provider in _providers(new):
        if provider.workload and provider.runs is Answer.MAYBE and _key(provider) in surely:
            reason = explain(effects.after, after, provider.workload).problem
            yield "agent", f"{provider.workload.name} may no longer run: it {reason}"
    for workload in effects.after.inventory.daemon_sets:
        if not is_new and workload.key in effects.restarting and effects.fate(workload.key, before, after) == "restart":
            yield "pods", f"{workload.name} restarts"
        if (change := effects.changes.get(workload.key)) and change.privileges and after.runs(workload):
            more = len(change.privileges) - 3
            shown = [*change.privileges[:3], f"and {more} more"] if more > 1 else change.privileges
            yield "gains", f"{workload.name}: {'; '.join(shown)}"


def _gpus_behind(node: Node, old: Summary) -> int | None:
    """Where no label gives the number of GPUs, what the node advertises does, given how the old side shares them."""
    hardware = node.hardware
    offer = old.offers.get(VENDORS[hardware.vendors[0]].resource) if hardware.vendors else None
    if hardware.gpu_count or not (offer and offer.replicas) or hardware.advertised % offer.replicas:
        return None
    return hardware.advertised // offer.replicas or None


def _resources(old: dict[str, Offer], new: dict[str, Offer]) -> _Sentences:
    gone, came = [name for name in old if name not in new], [name for name in new if name not in old]
    if len(gone) == len(came) == 1:
        change = f"{gone[0]} {_amount(old[gone[0]], True)} -> {came[0]} {_amount(new[came[0]])}"
        unknown = new[came[0]].replicas is None or came[0].endswith("*")
        yield "resource", change + ("" if unknown else f". Pods that ask for {gone[0]} no longer fit")
    else:
        yield from (("resource", f"{name} {_amount(old[name], True)} -> none") for name in gone)
        yield from (("resource", f"{name} none -> {_amount(new[name])}") for name in came)
    for name, offer in new.items():
        if name in old and _amount(old[name]) != _amount(offer):
            unshared = ", not shared" if old[name].sharing and offer.replicas == 1 and not offer.sharing else ""
            yield "resource", f"{name} {_amount(old[name], True)} -> {_amount(offer)}{unshared}"


def _amount(offer: Offer, before: bool = False) -> str:
    """Such as `8`, `32, time-sliced` or `4 per device, MPS`. Before the arrow the details stand in brackets."""
    count = str(offer.count or (f"{offer.replicas} per device" if offer.replicas else "an unknown number"))
    details = "; ".join(filter(None, (offer.sharing, offer.note)))
    return count if not details else f"{count} ({details})" if before else f"{count}, {details}"


def _health(old: Summary, new: Summary) -> _Sentences:
    was, now = old.conditions, new.conditions
    dropped, added = [name for name in was if name not in now], [name for name in now if name not in was]
    # An agent whose config is not in the input has no conditions that we know of, which is not to have none.
    silent_before, silent_after = (
        {one.title for one in side.sure() if not one.conditions} & {one.title for one in other.sure() if one.conditions}
        for side, other in ((old, new), (new, old))
    )
    if dropped and silent_after:
        yield "health", f"health checks {len(was)} -> not known: the input no longer shows {listed(dropped)}"
    elif added and silent_before and not dropped:
        yield "health", f"health checks not known -> {len(now)}: {listed(now)}"
    elif dropped or added:
        parts = [f"{verb} {listed(names)}" for verb, names in (("drops", dropped), ("adds", added)) if names]
        yield "health", f"health checks {len(was)} -> {len(now)}: {'; '.join(parts)}"
    if dropped:
        yield "health", _LEFT_BEHIND


def _agents(old: Summary, new: Summary, lost: Container[str]) -> _Sentences:
    old, new = _with_platform_named(old), _with_platform_named(new)
    was, now = ({_key(provider): provider for provider in _providers(side)} for side in (old, new))
    for job in {**old.jobs, **new.jobs}:
        gone = [provider for provider in old.jobs.get(job, ()) if _key(provider) not in now]
        came = [provider for provider in new.jobs.get(job, ()) if _key(provider) not in was]
        if job != OTHER and len(gone) == len(came) == 1 and _key(gone[0]) not in lost:
            yield "agent", f"{_title(gone[0], True)} -> {_title(came[0], True)}"
            continue
        yield from (("agent", f"{_title(one)} leaves") for one in gone if _key(one) not in lost)
        yield from (("agent", f"{_title(one)} {'arrives' if one.runs is Answer.YES else 'may arrive'}") for one in came)
    for key, provider in now.items():
        if key in was and was[key].title != provider.title:
            yield "agent", f"{_title(was[key])} -> {_title(provider)}"
        elif key in was and key not in lost and was[key].version != provider.version:
            yield "agent", f"{provider.title} {was[key].version or 'untagged'} -> {provider.version or 'untagged'}"


def _providers(summary: Summary) -> Iterator[Provider]:
    return (provider for providers in summary.jobs.values() for provider in providers)


def _with_platform_named(summary: Summary) -> Summary:
    """The platform may do several jobs, and comes and goes in each by itself."""
    return Summary(
        {
            job: [one if one.workload else one._replace(title=f"the platform's own {job}") for one in providers]
            for job, providers in summary.jobs.items()
        }
    )


def _key(provider: Provider) -> str:
    return provider.workload.key if provider.workload else provider.title


def _title(provider: Provider, named: bool = False) -> str:
    name = f"({provider.workload.key})" if named and provider.workload else ""
    return " ".join(filter(None, (provider.title, provider.version, name)))
