"""Karpenter's NodePools, with their node classes, on EKS, on EKS Auto Mode and on AKS."""

import tomllib
from collections.abc import Mapping
from typing import Any, NamedTuple

from cdk8s_gpu.analysis.nodes.variants import KARPENTER_POOL, PossibleNodes, provider_of
from cdk8s_gpu.analysis.shapes import with_shape
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.hardware import ARCH, INSTANCE_TYPE, OS
from cdk8s_gpu.model.manifests import Json, api_group, dig
from cdk8s_gpu.model.node_pool import NodePool
from cdk8s_gpu.model.props import OMITTED
from cdk8s_gpu.model.vendors import VENDORS, VendorName
from cdk8s_gpu.model.versions import version_in, version_text
from cdk8s_gpu.platforms import AKS, EKS, EKS_AUTO
from cdk8s_gpu.platforms import _machines as machines
from cdk8s_gpu.platforms._detect import AUTO_MODE_LABELS
from cdk8s_gpu.pool_files.declaration import (
    IDENTITY,
    TAINTS,
    TEXTS,
    Declaration,
    new_pool,
    only,
    reading,
    refuse_misspelt,
)
from cdk8s_gpu.pool_files.eks_images import (
    BOTTLEROCKET,
    drivers_in,
    image_facts,
    system_of,
    turns_plugin_off,
)

_TEMPLATE: dict[str, Json] = {
    "metadata": {"labels": TEXTS},
    "spec": {
        "taints": TAINTS,
        "startupTaints": TAINTS,
        "requirements": [{"key": str, "operator": str, "values": [str]}],
        "nodeClassRef": {"group": str, "kind": str, "name": str},
    },
}
_LIMITS = {vendor.resource: (str, int) for vendor in VENDORS.values()}
_POOL = {**IDENTITY, "spec": {"template": _TEMPLATE, "limits": _LIMITS}}
_NODE_CLASS: Json = {
    **IDENTITY,
    "spec": {
        "amiFamily": str,
        "amiSelectorTerms": [{"alias": str, "name": str, "ssmParameter": str}],
        "networkInterfaces": [{"interfaceType": str}],
    },
}
_PLUGIN_OFF = "[settings.kubelet-device-plugins.nvidia]\nenabled = false\n"
_PLUGIN_OFF_FROM = (1, 63, 0)  # Bottlerocket's first release with that setting.
_STABLE_KEYS = {f"beta.{ARCH}": ARCH, f"beta.{OS}": OS, "beta.kubernetes.io/instance-type": INSTANCE_TYPE}
_CLUSTERS = {machines.AWS: EKS, machines.AUTO_MODE: EKS_AUTO, machines.AZURE: AKS}


class NodeClass(NamedTuple):
    facts: Mapping[str, Any]
    """The arguments of `new_pool` that it gives to its pools."""
    assumption: str = ""


def is_pool(data: Json) -> bool:
    """Returns whether the object is Karpenter's NodePool. Other API groups have a kind of that name too."""
    return data["kind"].lower() == "nodepool" and api_group(data) == "karpenter.sh"


def is_node_class(data: Json) -> bool:
    """Returns whether the object is an EC2NodeClass. Other node classes say nothing that matters here."""
    return data["kind"].lower() == machines.AWS.node_class.lower() and f"{api_group(data)}/" == machines.AWS.prefix


def pool_as_read(body: Json) -> Json:
    kept: Json = only(body, _POOL)
    return kept


def node_class_as_read(body: Json) -> Json:
    """Returns the fields that are read. Of `userData`, which often holds secrets, that is one setting."""
    kept: Json = only(body, _NODE_CLASS)
    if turns_plugin_off(_settings(body)):
        kept["spec"]["userData"] = _PLUGIN_OFF
    return kept


def read_node_class(body: Json) -> NodeClass:
    refuse_misspelt(body.get("spec"), {**_NODE_CLASS["spec"], "userData": str})
    spec = with_shape(body, _NODE_CLASS).get("spec", {})
    terms = spec.get("amiSelectorTerms", ())
    alias = next((term["alias"] for term in terms if term.get("alias")), "")
    family = alias or spec.get("amiFamily", "")
    # With an alias Karpenter picks the variant that has the driver. Without one, amiFamily is only the boot format.
    drivers = VENDORS.keys() if alias else drivers_in([t.get("name") or t.get("ssmParameter", "") for t in terms])
    settings = _settings(body) if system_of(family) == BOTTLEROCKET else {}
    plugin_off, doubt = turns_plugin_off(settings), ""
    if settings is None:
        doubt = "its userData is not TOML"
    elif plugin_off and () < version_in(alias.partition("@")[2]) < _PLUGIN_OFF_FROM:
        plugin_off, doubt = (
            False,
            f"its plugin can be turned off only from Bottlerocket {version_text(_PLUGIN_OFF_FROM)}",
        )
    has_efa = any(card.get("interfaceType", "").startswith("efa") for card in spec.get("networkInterfaces", ()))
    facts = {**image_facts(family, drivers, plugin_off), "efa": has_efa or OMITTED}
    return NodeClass(facts, doubt and f"{doubt}, so the image's own device plugin is taken to run.")


def _settings(node_class: Json) -> Json | None:
    """Returns `userData` as Bottlerocket reads it, or None if it is not TOML."""
    try:
        return tomllib.loads(str(dig(node_class, "spec", "userData") or ""))
    except (tomllib.TOMLDecodeError, RecursionError):
        return None


def read_pool(body: Json, node_classes: Mapping[str, NodeClass]) -> Declaration:
    name = body["metadata"].get("name", "")
    with reading(f"NodePool {name}"):
        refuse_misspelt(body.get("spec"), {"template": _TEMPLATE, "limits": dict})
        template = dig(with_shape(body, _POOL), "spec", "template")
        spec = dig(template, "spec")
        if not spec:
            raise ConfigError("it has no spec.template.spec. Check the indentation, or render the patch first.")
        _refuse_misplaced(body["spec"])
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
        facts = node_classes[class_name].facts if provider is machines.AWS and class_name in node_classes else {}
        if provider is machines.AUTO_MODE:
            labels |= AUTO_MODE_LABELS
            facts = {**image_facts(BOTTLEROCKET, VENDORS), "platform": EKS_AUTO}
        if facts.get("os_image") == "Windows":
            labels[OS] = "windows"
        props = {
            "labels": labels,
            "taints": spec.get("taints") or OMITTED,
            "startup_taints": spec.get("startupTaints") or OMITTED,
            "requirements": requirements,
            **facts,
        }
        pool = new_pool(name, **props)
        if vendor := _limited_vendor(pool, body["spec"].get("limits") or {}):
            pool = new_pool(name, accelerator=vendor, **props)
    lacks_class = provider is machines.AWS and class_name not in node_classes and pool.accelerator is not False
    assumption = (
        f"NodePool {name} names the EC2NodeClass {class_name}, which is not in the input, so its image is taken to "
        "bring no device plugin. Give that node class too."
    )
    provider = provider_of(pool)
    return Declaration(pool, provider and _CLUSTERS[provider], assumption=assumption if lacks_class else "")


def _refuse_misplaced(spec: Json) -> None:
    """Raises `ConfigError` for a field of the nodes that stands at the wrong depth, where it would be passed over."""
    template = spec["template"]
    for part, fields in _TEMPLATE.items():
        other_part = template.get("metadata" if part == "spec" else "spec") or {}
        for key in fields:
            if key in spec or key in template or key in other_part:
                raise ConfigError(f"`{key}` belongs in spec.template.{part}. Move it there.")


def _limited_vendor(pool: NodePool, limits: Json) -> VendorName | None:
    """Returns the vendor of a pool that names no hardware, but limits how many of that vendor's devices it launches."""
    possible = PossibleNodes(pool)
    is_unknown = all(variant.vendors is None for variant in possible.variants()) and not pool.accelerator
    for name in VENDORS if is_unknown else possible.unasked_vendors():
        if str(limits.get(VENDORS[name].resource) or 0) != "0":
            return name
    return None


def _refers_to(reference: Json, provider: machines.KarpenterProvider) -> bool:
    """Returns whether a nodeClassRef names the provider's kind. Before Karpenter's v1, it had no group."""
    group = provider.prefix.removesuffix("/")
    return reference.get("kind") == provider.node_class and reference.get("group", group) == group
