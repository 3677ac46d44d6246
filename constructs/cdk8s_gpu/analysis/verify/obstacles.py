"""What keeps a DaemonSet's pod off a node."""

from cdk8s_gpu.analysis.inventory import Workload
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.scheduling import untolerated
from cdk8s_gpu.analysis.selectors import NODE_NAME
from cdk8s_gpu.model import listed

RESTORE_LABEL = "Restore the label, or look at the agent that writes it."


def obstacle(workload: Workload, node: Node) -> tuple[str, ...]:
    """What keeps a DaemonSet off the node as it is now, and the remedy. It is empty if nothing does."""
    if taints := untolerated(workload, node.taints):
        remedy = "Remove the taint, or declare it in the pool so that the agents tolerate it."
        return f"it does not tolerate the taint {listed(list(map(str, taints)))}", remedy
    labels = {**node.labels, NODE_NAME: node.name}
    unmet = ([wanted for wanted in term if not wanted.met_by(labels.get(wanted.key))] for term in workload.terms)
    nearest = min(unmet, key=len, default=[])
    return (f"the node does not meet {listed(list(map(str, nearest)))}", RESTORE_LABEL) if nearest else ()
