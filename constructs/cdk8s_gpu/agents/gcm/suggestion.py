"""Decides whether `init` adds GCM's health agent, and with which props.

GCM compares a node's number of GPUs for equality, so each number needs an agent of its own.
"""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.analysis.nodes import Node, nodes_by_gpu_count
from cdk8s_gpu.analysis.nodes.machines import PROVIDERS, KarpenterProvider
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.wording import counted, listed
from cdk8s_gpu.render.target import AMD64, label_in
from cdk8s_gpu.suggestions.source import Call, Code, source
from cdk8s_gpu.suggestions.statements import Assignment, Comment, Loop, Statement
from cdk8s_gpu.suggestions.survey import Survey, construct, is_amd64, names_of, pool_names

_NAME = "gcm-health-checks"
_USUAL_COUNTS = (1, 2, 4, 8)


def suggest(survey: Survey) -> Iterator[Statement]:
    nvidia = survey.pools_with("nvidia")
    taken = [pool for pool in nvidia if pool in survey.with_health_agent]
    if "nvidia" not in survey.vendors or (nvidia and taken == nvidia):
        return
    candidates = [pool for pool in nvidia if pool not in taken]
    if unfit := [pool for pool in candidates if not all(map(is_amd64, survey.nodes_in(pool, "nvidia")))]:
        survey.assume(f"The arm64 nodes of {pool_names(unfit)} get no health agent: GCM's image is for amd64 only.")
    pools = [pool for pool in candidates if _amd64_nodes(survey, [pool])]
    if candidates and not pools:
        return
    provider = next((provider for provider in PROVIDERS if _labelled_by(provider, survey, pools)), None)
    labelled = _labelled_by(provider, survey, pools) if provider else []
    others = [pool for pool in pools if pool not in labelled]
    counts = nodes_by_gpu_count(_amd64_nodes(survey, pools))
    taken_names = names_of(taken) if survey.can_select(but=taken) else []
    if provider and _can_select_each(survey, others):
        yield from _by_label(survey, provider, labelled)
        if sure := _with_a_count(others):
            yield from _by_pool(survey, sure, f"pool.name in {_list_source(names_of(sure))}", "pools-")
        if unsure := [pool for pool in others if pool not in sure]:
            yield _agent_without_count(survey, f"the nodes of {pool_names(unsure)}", pools=names_of(unsure))
    elif len(counts) == 1 and (count := next(iter(counts))):
        survey.assume(
            f"The health agent expects {counted(count, 'GPU')} in each node. Correct that if GPUs are shared. "
            "A pool with another number needs an agent of its own."
        )
        yield construct(
            "GpuHealthDaemonSet", "health", agent=Call("GcmAgent", gpu_count=count), except_pools=taken_names
        )
    elif (sure := _with_a_count(pools)) and _can_select_each(survey, sure) and survey.can_select(but=sure + taken):
        is_every_one = sure == _with_a_count(nvidia)
        test = 'pool.accelerator == "nvidia"' if is_every_one else f"pool.name in {_list_source(names_of(sure))}"
        yield from _by_pool(survey, sure, test)
        excluded = [Code("*counted"), *names_of(taken)] if taken else Code("counted")
        yield _agent_without_count(survey, "any other NVIDIA node", except_pools=excluded)
    else:
        yield _agent_without_count(survey, "NVIDIA nodes", except_pools=taken_names)


def _by_label(survey: Survey, provider: KarpenterProvider, pools: Sequence[NodePool]) -> Iterator[Statement]:
    """Yields agents that select on Karpenter's label for the number of GPUs, so that unlisted sizes get one too."""
    counts = sorted({*_USUAL_COUNTS, *filter(None, nodes_by_gpu_count(_amd64_nodes(survey, pools)))})
    survey.assume(
        f"Karpenter's label chooses the health agent: one each for {listed(list(map(str, counts)))} GPUs, "
        "and one that does not count them for any other size."
    )
    label = provider.gpu_key("count")
    yield Comment("A health agent expects one number of GPUs. Karpenter labels each node with its number.")
    yield Assignment("counts", counts)
    yield Loop("count", Code("counts"), [_counting_agent(node_selector={label: Code("str(count)")})])
    yield Comment("Any other size, such as a fraction of a GPU, gets every check excluded that of the number.")
    other = {"key": label, "operator": "NotIn", "values": Code("[str(count) for count in counts]")}
    yield Assignment("other_size", [label_in(provider.gpu_key("manufacturer"), ["nvidia"]), other, AMD64])
    yield Assignment("required", {"nodeSelectorTerms": [{"matchExpressions": Code("other_size")}]})
    yield Assignment("affinity", {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": Code("required")}})
    yield construct("GpuHealthDaemonSet", "health-other", name=f"{_NAME}-other", affinity=Code("affinity"))


def _by_pool(survey: Survey, pools: Sequence[NodePool], test: str, prefix: str = "") -> Iterator[Statement]:
    """Yields a loop that adds an agent for each `gpu_count` among the pools.

    `test` is Python that selects those pools.
    """
    for count in sorted({pool.gpu_count for pool in pools}):
        alike = [pool for pool in pools if pool.gpu_count == count]
        survey.assume(
            f"The nodes of {pool_names(alike)} have {counted(count, 'GPU')}. Correct that if GPUs are shared."
        )
    yield Comment("A health agent expects one number of GPUs, so each gpu_count among the pools gets its own.")
    yield Assignment("counted", Code(f"[pool for pool in self.node_pools if pool.gpu_count and {test}]"))
    alike_pools = Assignment("alike", Code("[pool for pool in counted if pool.gpu_count == count]"))
    counts = Code("sorted({pool.gpu_count for pool in counted})")
    yield Loop("count", counts, [alike_pools, _counting_agent(prefix, pools=Code("alike"))])


def _counting_agent(prefix: str = "", **selection: object) -> Call:
    agent, name = Call("GcmAgent", gpu_count=Code("count")), Code(f'f"{_NAME}-{prefix}{{count}}gpu"')
    return construct("GpuHealthDaemonSet", Code(f'f"health-{prefix}{{count}}gpu"'), agent=agent, name=name, **selection)


def _agent_without_count(survey: Survey, nodes: str, **selection: object) -> Call:
    survey.assume(f"The health agent on {nodes} does not count GPUs, since no one number is sure.")
    return construct("GpuHealthDaemonSet", "health", **selection)


def _amd64_nodes(survey: Survey, pools: Sequence[NodePool]) -> list[Node]:
    return [node for pool in pools for node in survey.nodes_in(pool, "nvidia") if is_amd64(node)]


def _labelled_by(provider: KarpenterProvider, survey: Survey, pools: Sequence[NodePool]) -> list[NodePool]:
    """Returns the pools whose nodes all have the provider's labels for the number and the maker of their GPUs."""
    keys = {provider.gpu_key("count"), provider.gpu_key("manufacturer")}
    return [pool for pool in pools if all(keys <= node.labels.keys() for node in _amd64_nodes(survey, [pool]))]


def _with_a_count(pools: Sequence[NodePool]) -> list[NodePool]:
    return [pool for pool in pools if pool.gpu_count and pool.accelerator == "nvidia"]


def _can_select_each(survey: Survey, pools: Sequence[NodePool]) -> bool:
    """Tells whether labels can separate the pools with each number of GPUs from all others."""
    sure = _with_a_count(pools)
    groups = [[pool for pool in sure if pool.gpu_count == count] for count in {pool.gpu_count for pool in sure}]
    return all(map(survey.can_select, [*groups, [pool for pool in pools if pool not in sure]]))


def _list_source(names: Sequence[str]) -> str:
    return f"[{', '.join(map(source, names))}]"
