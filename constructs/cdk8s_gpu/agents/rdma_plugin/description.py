"""The facts of the RDMA shared device plugin."""

from cdk8s_gpu.agents.rdma_plugin import checks
from cdk8s_gpu.analysis.checks.base import for_programs
from cdk8s_gpu.analysis.descriptions import Device, Job, Presence
from cdk8s_gpu.analysis.inventory import Description, Program
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.placement.writers import seen_by_nfd
from cdk8s_gpu.model.hardware import NFD_PREFIX

MELLANOX = "15b3"
MELLANOX_LABELS = (f"{NFD_PREFIX}rdma.capable", f"{NFD_PREFIX}pci-{MELLANOX}.present")
MODULES_LABEL = f"{NFD_PREFIX}rdma.available"
"""On any node that has loaded the RDMA modules, whoever made its card."""


def _presence(node: Node) -> Presence:
    """Many servers have a Mellanox card as their plain network card, so it counts only beside an accelerator."""
    if any(sign.startswith(f"{checks.DEFAULT_PREFIX}/") for sign in node.signs):
        return Presence.PRESENT
    if not node.hardware.vendors:
        return Presence.UNKNOWN
    if any(node.labels.get(label) == "true" or label in node.signs for label in MELLANOX_LABELS):
        return Presence.PRESENT
    return Presence.UNKNOWN if seen_by_nfd(node) else Presence.POSSIBLE


RDMA = Device("rdma", "RDMA", _presence, labels=MELLANOX_LABELS, if_absent="narrow its node selector")
PLUGIN = Program(
    title="RDMA plugin",
    job=Job.PLUGIN,
    needs=RDMA,
    needs_driver=False,
    configured_resources=checks.resources_of,
    resources=checks.offered,
    image="nvcr.io/nvidia/mellanox/k8s-rdma-shared-dev-plugin:network-operator-v26.4.1",
    image_names=("k8s-rdma-shared-dev-plugin",),
)
AGENT = Description(programs=(PLUGIN,))

CHECKS = (
    for_programs("agent-config", checks.fatal_config, PLUGIN),
    for_programs("unwritten-label", checks.retired_label, PLUGIN),
)
