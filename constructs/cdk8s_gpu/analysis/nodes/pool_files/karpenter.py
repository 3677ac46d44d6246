"""Karpenter's NodePools, with their node classes, on EKS, on EKS Auto Mode and on AKS."""

from collections.abc import Mapping
from typing import Any

from cdk8s_gpu.analysis.nodes import machines
from cdk8s_gpu.analysis.nodes.node import ARCH, OS
from cdk8s_gpu.analysis.nodes.pool_files.declaration import TAINTS, TEXTS, Declaration, new_pool, reading
from cdk8s_gpu.analysis.nodes.pool_files.eks import image_facts
from cdk8s_gpu.analysis.nodes.variants import KARPENTER_POOL, provider_of
from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.manifests import Json, api_group, dig
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.platforms import AKS, EKS, EKS_AUTO
from cdk8s_gpu.platforms._detect import AUTO_MODE_LABELS

_TEMPLATE = {
    "metadata": {"labels": TEXTS},
    "spec": {
        "taints": TAINTS,
        "startupTaints": TAINTS,
        "requirements": [{"key": str, "operator": str, "values": [str]}],
        "nodeClassRef": {"group": str, "kind": str, "name": str},
    },
}
_NODE_CLASS = {"amiFamily": str, "amiSelectorTerms": [{"alias": str}], "networkInterfaces": [{"interfaceType": str}]}
_STABLE_KEYS = {f"beta.{ARCH}": ARCH, f"beta.{OS}": OS, "beta.kubernetes.io/instance-type": INSTANCE_TYPE}
_CLUSTERS = {machines.AWS: EKS, machines.AUTO_MODE: EKS_AUTO, machines.AZURE: AKS}


def is_pool(data: Json) -> bool:
    """Returns whether the object is Karpenter's NodePool. Other API groups have a kind of that name too."""
    return data["kind"].lower() == "nodepool" and api_group(data) == "karpenter.sh"


def is_node_class(data: Json) -> bool:
    """Returns whether the object is an EC2NodeClass. Other node classes say nothing that matters here."""
    return data["kind"].lower() == machines.AWS.node_class.lower() and f"{api_group(data)}/" == machines.AWS.prefix


def read_node_class(body: Json) -> dict[str, Any]:
    """Returns the props that an EC2NodeClass gives to its pools."""
    spec = with_shape(body, {"spec": _NODE_CLASS}).get("spec", {})
    alias = next((term["alias"] for term in spec.get("amiSelectorTerms", ()) if term.get("alias")), "")
    # With an alias Karpenter picks the variant that has the driver. Without one, amiFamily is only the boot format.
    facts = image_facts(alias or spec.get("amiFamily", ""), has_driver=True if alias else OMITTED)
    has_efa = any(card.get("interfaceType", "").startswith("efa") for card in spec.get("networkInterfaces", ()))
    return {**facts, "efa": has_efa or OMITTED}


def read_pool(body: Json, node_classes: Mapping[str, Mapping[str, Any]]) -> Declaration:
    name = body["metadata"].get("name", "")
    with reading(f"NodePool {name}"):
        template = dig(with_shape(body, {"spec": {"template": _TEMPLATE}}), "spec", "template")
        spec = dig(template, "spec")
        if not spec:
            raise ConfigError("it has no spec.template.spec. Check the indentation, or render the patch first.")
        requirements = [
            {**fields, "key": _STABLE_KEYS.get(fields.get("key"), fields.get("key"))}
            for fields in spec.get("requirements", ())
        ]
        labels = {}
        for fields in requirements:
            if fields["key"] and fields.get("operator") == "In" and len(fields.get("values", ())) == 1:
                labels[fields["key"]] = fields["values"][0]
        labels |= dig(template, "metadata", "labels") or {}
        labels[KARPENTER_POOL] = name
        reference = spec.get("nodeClassRef", {})
        provider = next((p for p in machines.PROVIDERS if _refers_to(reference, p)), None)
        class_name = reference.get("name", "")
        if provider and class_name:
            labels[provider.class_label] = class_name
        facts = dict(node_classes.get(class_name, {})) if provider is machines.AWS else {}
        if provider is machines.AUTO_MODE:
            labels |= AUTO_MODE_LABELS
            facts = {**image_facts("Bottlerocket", has_driver=True), "platform": EKS_AUTO}
        if facts.get("os_image") == "Windows":
            labels[OS] = "windows"
        pool = new_pool(
            name,
            labels=labels,
            taints=spec.get("taints") or OMITTED,
            startup_taints=spec.get("startupTaints") or OMITTED,
            requirements=requirements,
            **facts,
        )
    lacks_class = provider is machines.AWS and class_name not in node_classes and pool.accelerator is not False
    assumption = (
        f"NodePool {name} names the EC2NodeClass {class_name}, which is not in the input, so its image is taken to "
        "bring no device plugin. Give that node class too."
    )
    provider = provider_of(pool)
    return Declaration(pool, provider and _CLUSTERS[provider], assumption=assumption if lacks_class else "")


def _refers_to(reference: Json, provider: machines.KarpenterProvider) -> bool:
    """Returns whether a nodeClassRef names the provider's kind. Before Karpenter's v1, it had no group."""
    group = provider.prefix.removesuffix("/")
    return reference.get("kind") == provider.node_class and reference.get("group", group) == group
