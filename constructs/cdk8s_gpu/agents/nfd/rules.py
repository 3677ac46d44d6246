"""The NodeFeatureRule behind the labels that the agents select on."""

from collections.abc import Sequence

from cdk8s_gpu.model import Json
from cdk8s_gpu.model.hardware import AMD_GPUS, AMD_VIRTUAL_FUNCTIONS, NFD_PREFIX, NODE_LABELS, PCI_VENDORS
from cdk8s_gpu.render.builders import resource


def gpu_rule(name: str, extra_amd_ids: Sequence[str]) -> Json:
    nvidia, amd = [PCI_VENDORS["nvidia"]], [PCI_VENDORS["amd"]]
    # Virtual functions count as amd-gpu too: a DeviceConfig can select on one label only.
    amd_ids = sorted({*AMD_GPUS, *extra_amd_ids})
    rules = [
        _pci_rule("nvidia-gpu", NODE_LABELS["nvidia"][0], {"vendor": nvidia, "class": ["0300", "0302"]}),
        _pci_rule("amd-gpu", NODE_LABELS["amd"][0], {"vendor": amd, "device": amd_ids}),
        _pci_rule("amd-vgpu", f"{NFD_PREFIX}amd-vgpu", {"vendor": amd, "device": AMD_VIRTUAL_FUNCTIONS}),
        _pci_rule("amd-gpu-mi210", f"{NFD_PREFIX}amd-gpu-mi210", {"vendor": amd, "device": ["740f"]}),
        _pci_rule("amd-gpu-mi300x", f"{NFD_PREFIX}amd-gpu-mi300x", {"vendor": amd, "device": ["74a1"]}),
    ]
    return resource("nfd.k8s-sigs.io/v1alpha1", "NodeFeatureRule", name, spec={"rules": rules})


def _pci_rule(name: str, label: str, attributes: dict[str, Sequence[str]]) -> Json:
    expressions = {key: {"op": "In", "value": list(values)} for key, values in attributes.items()}
    features = [{"feature": "pci.device", "matchExpressions": expressions}]
    return {"name": name, "labels": {label: "true"}, "matchFeatures": features}
