"""What the operator settles for a group of nodes: their driver, their MIG layout, and so their resources."""

from collections.abc import Iterator, Sequence

from cdk8s_gpu.agents.nvidia_operator import mig
from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER, upgrade_policy
from cdk8s_gpu.agents.nvidia_operator.sections import driver_fields
from cdk8s_gpu.agents.nvidia_plugin.description import PLUGIN
from cdk8s_gpu.analysis.descriptions import PoolFact, Resource
from cdk8s_gpu.analysis.inventory import Objects, Workload, dig
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.model import Json, counted


def pool_facts(objects: Objects, node: Node, labels: Labels, running: Sequence[Workload]) -> Iterator[PoolFact]:
    for driver in running:
        if driver.program is DRIVER:
            source = driver.source
            version = str(driver_fields(source.kind, source.spec).get("version") or "not stated")
            yield PoolFact("Driver", version, f"It comes from {source}. {_pace(upgrade_policy(source, objects))}")
    if (layout := mig.layout_of(objects, node)) and layout.name != mig.DISABLED:
        yield PoolFact("MIG layout", layout.name, mig.describe(layout, node))


def _pace(upgrades: Json) -> str:
    if not upgrades["autoUpgrade"]:
        return "A node takes a change when its driver's pod next starts."
    parallel = upgrades["maxParallelUpgrades"]
    nodes = counted(parallel, "node") if parallel else f"up to {upgrades['maxUnavailable']} of the nodes"
    selector = dig(upgrades, "waitForCompletion", "podSelector")
    after = f", once the pods with {selector} have finished" if selector else ""
    return f"An upgrade evicts the GPU pods of {nodes} at a time{after}."


def partitioned(
    objects: Objects, workload: Workload, node: Node, labels: Labels, resources: Sequence[Resource]
) -> Sequence[Resource]:
    return mig.partitioned(objects, workload, node, labels.known, resources) if workload.runs(PLUGIN) else resources
