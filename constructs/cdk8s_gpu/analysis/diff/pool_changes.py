"""Says what changes for each pool: its resources, health checks, agents, restarts and privileges."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from cdk8s_gpu.analysis.diff.acceptance import Loss
from cdk8s_gpu.analysis.diff.node_effects import AlikeNodes, NodeEffects
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.nodes import Node, node_names
from cdk8s_gpu.analysis.placement import Answer, explain
from cdk8s_gpu.analysis.summary import OTHER, Offer, Provider, Summary, summarize_unplaced
from cdk8s_gpu.model import listed

Topic = Literal["pending", "resource", "health", "driver", "pool", "agent", "pods", "gains"]

TOPICS: tuple[Topic, ...] = get_args(Topic)
"""The topics, with the gravest first."""

_Sentences = Iterator[tuple[Topic, str]]
_PRIVILEGES_SHOWN = 3
_CONDITION_STAYS = (
    "Nodes keep a dropped condition, with its last value. The command that removes it is under "
    '"Removing a condition" in the manual\'s docs/health-agents.md'
)


class PoolChange(NamedTuple):
    """One thing that changes for the nodes of one pool."""

    topic: Topic
    text: str
    pool: str = ""
    """The pool's name. It is empty if no pool is known."""
    where: str = ""
    """The pool as reports name it, with the part of it that is meant, such as `training (2 of 8 nodes)`."""
    pods: int = 0
    """How many pods restart or stay pending. It is 0 for other topics, and for a declared pool."""


def pool_changes(effects: NodeEffects, losses: Sequence[Loss]) -> list[PoolChange]:
    """Returns what changes for each pool. It does not repeat that an agent leaves where `losses` says so."""
    if not effects.groups:
        return _changes_without_nodes(effects, losses)
    lost: dict[str, set[str]] = {}
    for loss in losses:
        lost.setdefault(loss.pool, set()).add(loss.agent)
    found: dict[tuple[Topic, str, str], list[Node]] = {}
    for group in effects.groups:
        if group.declared and group.nodes[0].name in effects.nodes.dropped:
            continue
        for topic, text in dict.fromkeys(_on_nodes(effects, group, lost.get(group.pool, ()))):
            found.setdefault((topic, text, group.pool), []).extend(group.nodes)

    pool_sizes = Counter(node.pool for node in effects.nodes.after)
    changes = []
    for (topic, text, pool), nodes in found.items():
        pods = len(nodes) if topic in ("pods", "pending") and not nodes[0].declared else 0
        changes.append(PoolChange(topic, text, pool, _where(nodes, pool_sizes, with_count=not pods), pods))
    for pool in effects.nodes.removed_pools:
        changes.append(PoolChange("pool", "no longer declared", pool, where=pool))
    return changes


def _changes_without_nodes(effects: NodeEffects, losses: Sequence[Loss]) -> list[PoolChange]:
    """Returns what changes for the known agents, wherever they run. Of other DaemonSets only the fields are known."""
    old, new = _known_agents(effects.before.inventory), _known_agents(effects.after.inventory)
    sentences = {
        *_health(old, new),
        *_agents(old, new, {loss.agent for loss in losses}),
        *_harmless_consequences(effects, None),
    }
    # Several plugins may offer one resource, each on its own nodes, so each is compared with itself.
    old_plugins, new_plugins = _offers_by_plugin(old), _offers_by_plugin(new)
    for key in old_plugins.keys() & new_plugins.keys():
        whose = f" ({key.partition('/')[2]})" if len(new_plugins) > 1 else ""
        for topic, text in _resources(old_plugins[key], new_plugins[key]):
            sentences.add((topic, text + whose))
    return [PoolChange(topic, text) for topic, text in sorted(sentences)]


def _harmless_consequences(effects: NodeEffects, group: AlikeNodes | None) -> _Sentences:
    for consequence in effects.consequences(group):
        if not consequence.loss:
            yield "driver", consequence.text


def _known_agents(inventory: Inventory) -> Summary:
    jobs = summarize_unplaced(inventory).jobs
    return Summary({job: providers for job, providers in jobs.items() if job != OTHER})


def _offers_by_plugin(summary: Summary) -> dict[str, dict[str, Offer]]:
    offers = {}
    for provider in summary.sure():
        if provider.offers:
            offers[_key(provider)] = {offer.name: offer for offer in provider.offers}
    return offers


def _where(nodes: Sequence[Node], pool_sizes: Counter[str], with_count: bool) -> str:
    if nodes[0].declared:
        return node_names(nodes)[0]
    pool = nodes[0].pool
    size = pool_sizes[pool]
    if not pool and len(pool_sizes) > 1:
        pool = "other nodes"
    if not with_count or len(nodes) >= size:
        return pool
    count = f"{len(nodes):,} of {size:,} nodes"
    return f"{pool} ({count})" if pool else count


def _on_nodes(effects: NodeEffects, group: AlikeNodes, lost: Container[str]) -> _Sentences:
    is_new_pool = group.pool in effects.nodes.added_pools
    old, new = effects.summaries(group)
    if is_new_pool:
        yield "pool", "newly declared"
    else:
        yield from _harmless_consequences(effects, group)
        yield from _facts(old, new)
    for workload, reason in effects.newly_pending(group):
        yield "pending", f"{workload.name} stays Pending: {reason}"
    yield from _resources(old.offers, new.offers)
    yield from _health(old, new)
    yield from _agents(old, new, lost)

    surely_ran = {_key(provider) for provider in old.sure()}
    for key, provider in _providers(new).items():
        if provider.workload and provider.runs is Answer.MAYBE and key in surely_ran:
            reason = explain(effects.after, group.after, provider.workload).problem
            yield "agent", f"{provider.workload.name} may no longer run: it {reason}"

    for workload in effects.after.inventory.daemon_sets:
        key = workload.key
        if not is_new_pool and key in effects.restarting and effects.pod_action(key, group) == "restart":
            yield "pods", f"{workload.name} restarts"
        change = effects.changes.get(key)
        if change and change.privileges and group.after.runs(workload):
            yield "gains", f"{workload.name}: {_some_privileges(change.privileges)}"


def _facts(old: Summary, new: Summary) -> _Sentences:
    """Yields what changes among the things that agents settle for a pool, such as its driver or its gate."""
    for title in dict.fromkeys(fact.title for fact in (*old.facts, *new.facts)):
        was, now = (listed([fact.value for fact in side.facts if fact.title == title]) for side in (old, new))
        if was != now:
            yield "pool", f"{title}: {was or 'none'} -> {now or 'none'}"


def _some_privileges(privileges: list[str]) -> str:
    more = len(privileges) - _PRIVILEGES_SHOWN
    if more > 1:
        privileges = [*privileges[:_PRIVILEGES_SHOWN], f"and {more} more"]
    return "; ".join(privileges)


def _resources(old: dict[str, Offer], new: dict[str, Offer]) -> _Sentences:
    removed = [offer for name, offer in old.items() if name not in new]
    added = [offer for name, offer in new.items() if name not in old]
    if len(removed) == len(added) == 1:
        was, now = removed[0], added[0]
        text = f"{was.name} {_old_amount(was)} -> {now.name} {_new_amount(now)}"
        if now.replicas is not None and not now.name.endswith("*"):
            text += f". Pods that ask for {was.name} no longer fit"
        yield "resource", text
    else:
        for offer in removed:
            yield "resource", f"{offer.name} {_old_amount(offer)} -> none"
        for offer in added:
            yield "resource", f"{offer.name} none -> {_new_amount(offer)}"
    for name, offer in new.items():
        if name in old and _new_amount(old[name]) != _new_amount(offer):
            text = f"{name} {_old_amount(old[name])} -> {_new_amount(offer)}"
            if old[name].sharing and offer.replicas == 1 and not offer.sharing:
                text += ", not shared"
            yield "resource", text


def _old_amount(offer: Offer) -> str:
    """Returns the text before the arrow, such as `8` or `32 (time-sliced)`."""
    details = _details(offer)
    return f"{_count(offer)} ({details})" if details else _count(offer)


def _new_amount(offer: Offer) -> str:
    """Returns the text after the arrow, such as `32, time-sliced` or `4 per device, MPS`."""
    details = _details(offer)
    return f"{_count(offer)}, {details}" if details else _count(offer)


def _count(offer: Offer) -> str:
    if offer.count:
        return str(offer.count)
    return f"{offer.replicas} per device" if offer.replicas else "an unknown number"


def _details(offer: Offer) -> str:
    return "; ".join(filter(None, (offer.sharing, offer.note)))


def _health(old: Summary, new: Summary) -> _Sentences:
    was, now = old.conditions, new.conditions
    dropped = [name for name in was if name not in now]
    added = [name for name in now if name not in was]
    if dropped and _lacks_config(new, old):
        yield "health", f"health checks {len(was)} -> not known: the input no longer shows {listed(dropped)}"
    elif added and not dropped and _lacks_config(old, new):
        yield "health", f"health checks not known -> {len(now)}: {listed(now)}"
    elif dropped or added:
        parts = [f"{verb} {listed(names)}" for verb, names in (("drops", dropped), ("adds", added)) if names]
        yield "health", f"health checks {len(was)} -> {len(now)}: {'; '.join(parts)}"
    if dropped:
        yield "health", _CONDITION_STAYS


def _lacks_config(side: Summary, other: Summary) -> bool:
    """Returns whether an agent has conditions only on the other side, as when its config is not in this input."""
    with_conditions = {provider.title for provider in other.sure() if provider.conditions}
    return any(not provider.conditions and provider.title in with_conditions for provider in side.sure())


def _agents(old: Summary, new: Summary, lost: Container[str]) -> _Sentences:
    old, new = _with_platform_named(old), _with_platform_named(new)
    was, now = _providers(old), _providers(new)
    for job in {**old.jobs, **new.jobs}:
        leaving = [provider for provider in old.jobs.get(job, ()) if _key(provider) not in now]
        arriving = [provider for provider in new.jobs.get(job, ()) if _key(provider) not in was]
        if job != OTHER and len(leaving) == len(arriving) == 1 and _key(leaving[0]) not in lost:
            yield "agent", f"{_title_with_key(leaving[0])} -> {_title_with_key(arriving[0])}"
            continue
        for provider in leaving:
            if _key(provider) not in lost:
                yield "agent", f"{_title(provider)} leaves"
        for provider in arriving:
            verb = "arrives" if provider.runs is Answer.YES else "may arrive"
            yield "agent", f"{_title(provider)} {verb}"
    for key, provider in now.items():
        if key not in was:
            continue
        if was[key].title != provider.title:
            yield "agent", f"{_title(was[key])} -> {_title(provider)}"
        elif key not in lost and was[key].version != provider.version:
            yield "agent", f"{provider.title} {was[key].version or 'untagged'} -> {provider.version or 'untagged'}"


def _providers(summary: Summary) -> dict[str, Provider]:
    return {_key(provider): provider for providers in summary.jobs.values() for provider in providers}


def _with_platform_named(summary: Summary) -> Summary:
    """Returns the summary with the platform under another title in each job, since it may take up or leave just one."""
    jobs = {}
    for job, providers in summary.jobs.items():
        title = f"the platform's own {job}"
        jobs[job] = [provider if provider.workload else provider._replace(title=title) for provider in providers]
    return Summary(jobs)


def _key(provider: Provider) -> str:
    return provider.workload.key if provider.workload else provider.title


def _title(provider: Provider) -> str:
    return " ".join(filter(None, (provider.title, provider.version)))


def _title_with_key(provider: Provider) -> str:
    return f"{_title(provider)} ({provider.workload.key})" if provider.workload else _title(provider)
