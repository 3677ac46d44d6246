"""EKS node groups, from eksctl's ClusterConfig and from `aws eks describe-nodegroup`."""

from collections.abc import Iterator, Sequence
from typing import Any

from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS
from cdk8s_gpu.model.manifests import Json, api_group, dig
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import NEURON, NVIDIA, VENDORS
from cdk8s_gpu.model.versions import version_in
from cdk8s_gpu.platforms import EKS
from cdk8s_gpu.platforms._machines import machine_of_type
from cdk8s_gpu.platforms._traits import EKSCTL_POOL_LABEL
from cdk8s_gpu.pool_files.declaration import (
    IDENTITY,
    REGION,
    TAINTS,
    TEXTS,
    VERSION,
    Declaration,
    cloud_taints,
    new_pool,
    only,
    reading,
    refuse_misspelt,
    required,
)
from cdk8s_gpu.pool_files.eks_images import (
    BOTTLEROCKET_SETTINGS,
    drivers_in,
    image_facts,
    turns_plugin_off,
)

_NODE_GROUP = "eks.amazonaws.com/nodegroup"
_CAPACITY = "eks.amazonaws.com/capacityType"
_DESCRIBED = {
    **dict.fromkeys(("nodegroupName", "nodegroupArn", "amiType", "capacityType"), str),
    "instanceTypes": [str],
    "labels": TEXTS,
    "taints": TAINTS,
    "launchTemplate": {"id": str},
    "version": VERSION,
}
_SECTIONS = ("managedNodeGroups", "nodeGroups")
_CONFIG = {**IDENTITY, "metadata": {"name": str, "region": str, "version": VERSION}, **{key: [{}] for key in _SECTIONS}}
_GROUP = {
    **dict.fromkeys(("name", "instanceType", "amiFamily", "ami"), str),
    **dict.fromkeys(("efaEnabled", "spot"), bool),
    "instanceTypes": [str],
    "instancesDistribution": {"instanceTypes": [str]},
    "instanceSelector": {"gpus": int, "neuron_devices": int, "cpuArchitecture": str},
    "labels": TEXTS,
    "launchTemplate": {"id": str},
    "instanceMarketOptions": {"marketType": str},
    "bottlerocket": BOTTLEROCKET_SETTINGS,
    "taints": (list, dict),
}


def is_node_group(data: Json) -> bool:
    return "nodegroup" in data or "nodegroupName" in data


def node_group_as_read(data: Json) -> Json:
    return {"nodegroup": only(data.get("nodegroup", data), _DESCRIBED)}


def read_node_group(data: Json) -> Iterator[Declaration]:
    fields = with_shape(node_group_as_read(data), {"nodegroup": _DESCRIBED}).get("nodegroup", {})
    name = required(fields, "nodegroupName")
    ami_type = fields.get("amiType", "")
    labels = {**fields.get("labels", {}), _NODE_GROUP: name}
    region = "".join(fields.get("nodegroupArn", "").split(":")[3:4])
    template = dig(fields, "launchTemplate", "id")
    known = {
        REGION: region,
        _CAPACITY: fields.get("capacityType"),
        "eks.amazonaws.com/sourceLaunchTemplateId": template,
        ARCH: "ARM_64" in ami_type and "arm64",
    }
    labels |= {key: value for key, value in known.items() if value}
    facts = image_facts(ami_type, drivers_in([ami_type]))
    types = fields.get("instanceTypes", ())
    if not types:  # A launch template sets the type, so only the image's name tells the hardware.
        facts["accelerator"] = next((vendor for vendor in VENDORS if vendor.upper() in ami_type), OMITTED)
    with reading(f"node group {name}"):
        pool = _pool(name, labels, cloud_taints(fields.get("taints", ())), types, facts)
    yield Declaration(pool, EKS, version_in(fields.get("version"), 2))


def is_cluster_config(data: Json) -> bool:
    return str(data.get("kind")).lower() == "clusterconfig" and api_group(data) == "eksctl.io"


def cluster_config_as_read(data: Json) -> Json:
    kept: Json = only(data, _CONFIG | {key: [_GROUP] for key in _SECTIONS})
    return kept


def why_no_groups(data: Json) -> str:
    """Says where the pools are of a cluster whose ClusterConfig has no node groups."""
    cause = f"this ClusterConfig has no {' or '.join(_SECTIONS)}"
    if dig(data, "autoModeConfig", "enabled"):
        return f"{cause}, since Auto Mode launches its nodes. Give the output of `kubectl get nodepools -o yaml`."
    return f"{cause}. Give the files that declare its pools, such as Karpenter's NodePools."


def read_cluster_config(data: Json) -> Iterator[Declaration]:
    refuse_misspelt(data, _CONFIG)
    config = with_shape(data, _CONFIG)
    metadata = config.get("metadata", {})
    known = {"alpha.eksctl.io/cluster-name": metadata.get("name"), REGION: metadata.get("region")}
    cluster_labels = {key: value for key, value in known.items() if value}
    for section in _SECTIONS:
        for index, group in enumerate(config.get(section, ())):
            with reading(f"node group {group['name']}" if group.get("name") else f"{section}[{index}]"):
                refuse_misspelt(group, _GROUP)
                pool = _eksctl_pool(with_shape(group, _GROUP), cluster_labels, managed=section == "managedNodeGroups")
            yield Declaration(pool, EKS, version_in(metadata.get("version"), 2))


def _eksctl_pool(group: Json, cluster_labels: Json, managed: bool) -> NodePool:
    name = required(group, "name")
    labels = {**group.get("labels", {}), **cluster_labels, EKSCTL_POOL_LABEL: name}
    if managed:
        labels[_NODE_GROUP] = name
        if "instanceMarketOptions" not in group:
            labels[_CAPACITY] = "SPOT" if group.get("spot") else "ON_DEMAND"
    family = group.get("amiFamily", "AmazonLinux2023")
    # eksctl picks the variant with the driver, except on Ubuntu. What an image of the user's own holds is not known.
    is_stock = group.get("ami", "auto").startswith("auto") and not family.startswith("Ubuntu")
    facts = image_facts(family, VENDORS if is_stock else None, turns_plugin_off(group.get("bottlerocket")))
    facts["efa"] = group.get("efaEnabled") or (OMITTED if "launchTemplate" in group else False)
    types = group.get("instanceTypes") or dig(group, "instancesDistribution", "instanceTypes") or []
    if not types and group.get("instanceType", "mixed") != "mixed":
        types = [group["instanceType"]]
    if not types and (selector := group.get("instanceSelector")):
        facts |= _selected_hardware(selector)
        if selector.get("cpuArchitecture") == "arm64":
            labels[ARCH] = "arm64"
    elif not types and "launchTemplate" not in group:
        types = ["m5.large"]
    return _pool(name, labels, _eksctl_taints(group), types, facts)


def _selected_hardware(selector: Json) -> Json:
    """Returns the props that an instanceSelector asks for. No more is known, since eksctl resolves it when it runs."""
    if selector.get("gpus"):
        return {"accelerator": NVIDIA.name, "gpu_count": selector["gpus"]}
    if selector.get("neuron_devices"):
        return {"accelerator": NEURON.name}
    return {"accelerator": False} if selector.get("gpus") == 0 else {}


def _eksctl_taints(group: Json) -> list[Any]:
    """Returns a group's taints, which are a list as in Kubernetes, or a map from each key to `value:Effect`."""
    if not isinstance(group.get("taints"), dict):
        return list(with_shape(group, {"taints": TAINTS}).get("taints", ()))
    taints = with_shape(group, {"taints": TEXTS})["taints"]
    return [f"{key}={rest}" if ":" in rest else f"{key}:{rest}" for key, rest in sorted(taints.items())]


def _pool(name: str, labels: Json, taints: Sequence[Any], types: Sequence[str], facts: Json) -> NodePool:
    if facts["os_image"] == "Windows":
        labels = {**labels, OS: "windows"}
    if len(types) == 1:
        labels = {**labels, **machine_of_type(types[0]).labels}
    requirements = [{"key": INSTANCE_TYPE, "operator": "In", "values": types}] if types else []
    return new_pool(name, labels=labels, taints=taints or OMITTED, requirements=requirements, **facts)
