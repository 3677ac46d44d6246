"""What the checks look for in the drivers of anyone's ClusterPolicy and NVIDIADrivers."""

import itertools
import re
from collections.abc import Iterator

from cdk8s_gpu.agents.gcm.description import HEALTH as GCM
from cdk8s_gpu.agents.nvidia_operator.gpu_models import model_of
from cdk8s_gpu.agents.nvidia_operator.operands import DRIVER, SYSTEM_LABELS, operands_running, upgrade_policy
from cdk8s_gpu.agents.nvidia_operator.releases import DEPLOY, GROUP, NEWEST, release_in
from cdk8s_gpu.agents.nvidia_operator.sections import driver_fields, image_in, leaves_driver_to_resources
from cdk8s_gpu.analysis.checks.base import ClusterView, name_nodes
from cdk8s_gpu.analysis.checks.shared_nodes import meeting, reached
from cdk8s_gpu.analysis.finding import Finding, Findings, Prop
from cdk8s_gpu.analysis.inventory import Inventory, Object, Workload, dig
from cdk8s_gpu.analysis.inventory.operators import Operator
from cdk8s_gpu.analysis.placement import Group
from cdk8s_gpu.model import Json, listed
from cdk8s_gpu.model.images import parse_image

_WITH_IMAGE = {"ubuntu": "Ubuntu", "rhel": "Red Hat", "rhcos": "Red Hat", "rocky": "Rocky", "ol": "Oracle Linux"}
"""The systems for which NVIDIA builds a driver image: from NFD's id to how a node's `osImage` starts."""
_NEVER = {"amzn": "Amazon Linux", "bottlerocket": "Bottlerocket", "cos": "Container-Optimized OS", "talos": "Talos"}
"""The systems on which nobody's driver container is known to work."""
_BY_MAJOR_VERSION = ("rhel", "rocky", "ol")
_SYSTEM_SUFFIX = re.compile(rf"-({'|'.join(_WITH_IMAGE)})[0-9.]+$")
_OLDEST_SUPPORTED_BRANCH = 535
_DCGM_4_BRANCH = 550
_NVIDIAS_REGISTRY = "nvcr.io"
_USE_DRIVERS = [Prop("drivers", of="`NvidiaGpuOperator`")]


def _fields(driver: Workload) -> Json:
    return driver_fields(driver.source.kind, driver.source.spec)


def _system(group: Group) -> str:
    """Returns the suffix of the driver's tag for these nodes, such as `ubuntu24.04`, or else an empty string."""
    name, version = (group.node.labels.get(key, "") for key in SYSTEM_LABELS)
    return name + (version.partition(".")[0] if name in _BY_MAJOR_VERSION else version) if name and version else ""


def _without_driver_image(driver: Workload, group: Group) -> str:
    """Returns the name of the nodes' system or platform if the driver has no image for it."""
    node = group.node
    system_id = node.labels.get(SYSTEM_LABELS[0], "")
    for key, name in _NEVER.items():
        if system_id == key or node.os_image.startswith(name):
            return name
    if group.platform and group.platform.preinstalled_driver == "always":
        return group.platform.name
    # Others build images for more systems. And the driver's pod leaves a node that has a driver before it pulls one.
    is_nvidias = parse_image(image_in(_fields(driver)) or "nvidia/driver").repository.endswith("nvidia/driver")
    if not is_nvidias or (node.declaration and node.declaration.has_driver is True):
        return ""
    is_served = system_id in _WITH_IMAGE or node.os_image.startswith(tuple(_WITH_IMAGE.values()))
    return "" if is_served else node.os_image or system_id


def uninstallable(cluster: ClusterView, operator: Operator) -> Findings:
    for driver in operands_running(operator, DRIVER):
        by_system: dict[str, list[Group]] = {}
        for group in reached(cluster, driver):
            if system := _without_driver_image(driver, group):
                by_system.setdefault(system, []).append(group)
        for system, groups in by_system.items():
            problem = f"No driver can be installed on {name_nodes(groups)}: NVIDIA has no driver image for {system}."
            remedy = f"Turn the driver off and use the nodes' own, or label them {DEPLOY}driver=false."
            yield Finding("error", driver, problem, remedy, [Prop("driver", "False")])


def mixed_systems(cluster: ClusterView, operator: Operator) -> Findings:
    for driver in operands_running(operator, DRIVER):
        systems = sorted({_system(group) for group in reached(cluster, driver)} - {""})
        if driver.source.kind != "ClusterPolicy" or len(systems) < 2:
            continue
        # A precompiled driver has a DaemonSet for each kernel, and OpenShift's has one for each release.
        may_differ = _fields(driver).get("usePrecompiled") or any(system.startswith("rhcos") for system in systems)
        problem = f"Its GPU nodes run {listed(systems)}, and the operator gives all the driver image of one of them."
        remedy = "Use one system, or set driver.useNvidiaDriverCRD and add an NVIDIADriver, which serves each."
        yield Finding("warning" if may_differ else "error", driver, problem, remedy, [Prop("drivers", "[]")])


def too_old(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports a driver that is older than its nodes' GPUs, or than the health agent beside it needs."""
    for driver in operands_running(operator, DRIVER):
        version = str(_fields(driver).get("version", ""))
        if not (found := re.match(r"([0-9]{3,4})\b", version)):
            continue
        branch = int(found[1])
        newer: dict[tuple[str, int], list[Group]] = {}
        for group in reached(cluster, driver):
            if (model := model_of(group.node)) and branch < model.oldest_driver:
                newer.setdefault((model.title, model.oldest_driver), []).append(group)
        for (title, oldest), groups in newer.items():
            problem = f"The driver {version} does not support the {title} of {name_nodes(groups)}."
            remedy = f"Give those nodes a current driver. The first for its architecture was of branch {oldest}."
            yield Finding("error", driver, problem, remedy, ["driver_version"])
        if branch < _OLDEST_SUPPORTED_BRANCH and not newer:
            problem = f"The driver {version} is older than any that NVIDIA supports with this operator."
            remedy = f"Use branch {_OLDEST_SUPPORTED_BRANCH} or later."
            yield Finding("warning", driver, problem, remedy, ["driver_version"])
        for agent in cluster.inventory.daemon_sets if branch < _DCGM_4_BRANCH else ():
            has_dcgm_4 = agent.runs(GCM) and parse_image(agent.agent_container.get("image", "")).tag == "dcgm4"
            if has_dcgm_4 and (where := meeting(cluster, driver, agent)):
                problem = f"Its image needs a driver of branch {_DCGM_4_BRANCH} or later, and meets {version} {where}."
                remedy = "Raise the driver's version, or use the image's tag dcgm3, which is for 525 and 535."
                yield Finding("warning", agent, problem, remedy, ["image"], [driver])


def bad_images(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports a version of which the operator cannot make the tag of an image."""
    for driver in operands_running(operator, DRIVER):
        fields = _fields(driver)
        version = parse_image(image_in(fields)).tag or str(fields.get("version", ""))
        if suffix := _SYSTEM_SUFFIX.search(version):
            problem = f"The driver's version is {version}, and the operator appends the nodes' system to it again."
            yield Finding("error", driver, problem, f"Leave {suffix[0]} out of the version.", ["driver_version"])
        if version.startswith("sha256:") and fields.get("usePrecompiled") and driver.source.kind == "NVIDIADriver":
            problem = "A precompiled driver has an image for each kernel, so the operator refuses a digest for it."
            yield Finding("error", driver, problem, "Give the driver's branch as its version, such as 580.")


def without_mofed(cluster: ClusterView, operator: Operator) -> Findings:
    kinds = ("NicClusterPolicy", "NicNodePolicy")
    if any(dig(obj.spec, "ofedDriver") for kind in kinds for obj in cluster.inventory.of_kind("mellanox.com", kind)):
        return
    for driver in operands_running(operator, DRIVER):
        rdma = _fields(driver).get("rdma")
        if dig(rdma, "enabled") and not dig(rdma, "useHostMofed"):
            problem = (
                "On nodes with an RDMA card, the driver waits for the MOFED driver of NVIDIA's Network Operator, "
                "and the input has no NicClusterPolicy with an ofedDriver."
            )
            remedy = "Set rdma.useHostMofed if the nodes have MOFED. If that operator is installed, waive this check."
            yield Finding("warning", driver, problem, remedy, [Prop("gpudirect_rdma", '"host"')])


def rival_drivers(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports NVIDIADrivers that clash on any nodes. The operator sees that only once such a node is there."""
    drivers = [one.source for one in operands_running(operator, DRIVER) if one.source.kind == "NVIDIADriver"]
    for driver in drivers:
        if driver.spec.get("default") and driver.spec.get("nodeSelector"):
            problem = "It is the default and has a nodeSelector, which the API server refuses."
            yield Finding("error", driver, problem, "Remove one of the two.")
    for first, second in itertools.combinations(drivers, 2):
        wider, narrower = sorted((one.spec.get("nodeSelector", {}) for one in (first, second)), key=len)
        if bool(first.spec.get("default")) == bool(second.spec.get("default")) and wider.items() <= narrower.items():
            problem = f"It and {first} claim the same nodes, and the operator then assigns no driver to any node."
            remedy = "Give them selectors that exclude each other, and make at most one the default."
            yield Finding("error", second, problem, remedy, others=[first])


def idle_drivers(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports an NVIDIADriver that no declared pool gets. Live nodes cannot show this, as a pool may be empty."""
    if not (cluster.groups and cluster.groups[0].node.declared):
        return
    for driver in operands_running(operator, DRIVER):
        selector = driver.source.spec.get("nodeSelector") if driver.source.kind == "NVIDIADriver" else None
        if selector and not any(group.selects(driver) for group in cluster.groups):
            problem = "It selects the GPU nodes of no declared pool, so it may have no effect."
            remedy = "Correct its selector. If you label some nodes for it by hand, waive this check."
            yield Finding("warning", driver, problem, remedy, ["drivers"])


def contradictions(cluster: ClusterView, operator: Operator) -> Findings:
    """Reports NVIDIADrivers that the policy ignores, and settings of the policy that do not reach them."""
    policy, drivers = operator.source, cluster.inventory.of_kind(GROUP, "NVIDIADriver")
    if policy.kind != "ClusterPolicy":
        return
    if not leaves_driver_to_resources(policy.spec):
        for driver in drivers:
            problem = f"The operator ignores it, since {policy} does not leave the driver to NVIDIADrivers."
            remedy = "Turn on the policy's driver.enabled and driver.useNvidiaDriverCRD, or remove this object."
            yield Finding("error", driver, problem, remedy, _USE_DRIVERS, [policy])
        return
    stated = driver_fields(policy.kind, policy.spec)
    # A chart writes the whole image here whether or not anyone chose it. A version that stands alone was chosen.
    version = None if stated.get("image") else stated.get("version")
    if version and drivers and all(driver.spec.get("version") != version for driver in drivers):
        problem = f"Its driver's version, {version}, has no effect: the NVIDIADrivers decide, and none has that one."
        yield Finding("error", policy, problem, "Take the version out, or give it to an NVIDIADriver.", _USE_DRIVERS)
    for driver in drivers:
        for problem, remedy in _not_inherited(cluster.inventory, policy, driver):
            yield Finding(
                "error", driver, f"{problem} An NVIDIADriver inherits nothing.", remedy, _USE_DRIVERS, [policy]
            )


def _not_inherited(inventory: Inventory, policy: Object, driver: Object) -> Iterator[tuple[str, str]]:
    """Yields the problem and the remedy for each setting that the policy asks for and the NVIDIADriver lacks."""
    stated, own = driver_fields(policy.kind, policy.spec), driver.spec
    if (release_in(inventory) or NEWEST).has_field(driver.kind, "upgradePolicy"):
        upgrades = upgrade_policy(driver, inventory)
        if upgrades["autoUpgrade"] and (holder := _holds_upgrades(inventory, policy, driver)):
            problem = f"It upgrades by itself, which evicts GPU pods, though {holder} turns that off."
            yield problem, "Set its upgradePolicy.autoUpgrade to false."
        jobs = dig(stated, "upgradePolicy", "waitForCompletion", "podSelector")
        if jobs and upgrades["autoUpgrade"] and not dig(upgrades, "waitForCompletion", "podSelector"):
            problem = f"Its upgrades wait for no job, though {policy} asks for that."
            yield problem, f"Set its upgradePolicy.waitForCompletion.podSelector to {jobs}."
    if dig(stated, "rdma", "enabled") and "rdma" not in own:
        yield f"It has no GPUDirect RDMA, though {policy} turns that on.", "Give it the policy's driver.rdma."
    if stated.get("kernelModuleType") in ("open", "proprietary") and "kernelModuleType" not in own:
        yield f"It does not have the kernelModuleType of {policy}.", f"Set it to {stated['kernelModuleType']}."
    neighbour = stated if stated.get("repository") else policy.spec.get("validator", {})
    mirror = parse_image(image_in(neighbour) or f"{_NVIDIAS_REGISTRY}/x").registry
    registry = parse_image(image_in(own) or f"{_NVIDIAS_REGISTRY}/x").registry
    if mirror != _NVIDIAS_REGISTRY and registry == _NVIDIAS_REGISTRY:
        yield f"It pulls from {registry}, and {policy} from {mirror}.", "Give it the mirror's repository."
    elif (
        mirror == registry != _NVIDIAS_REGISTRY
        and neighbour.get("imagePullSecrets")
        and not own.get("imagePullSecrets")
    ):
        yield f"It has no pull secret, and {policy} has one for {mirror}.", "Give it the same imagePullSecrets."


def _holds_upgrades(inventory: Inventory, policy: Object, driver: Object) -> Object | None:
    """Returns the object that turns upgrades off for the cluster: the policy, or the default of a silent driver."""
    if dig(policy.spec, "driver", "upgradePolicy", "autoUpgrade") is False:
        return policy
    if dig(driver.spec, "upgradePolicy", "autoUpgrade") is not None:
        return None
    defaults = (other for other in inventory.of_kind(GROUP, "NVIDIADriver") if other.spec.get("default"))
    return next((other for other in defaults if dig(other.spec, "upgradePolicy", "autoUpgrade") is False), None)
