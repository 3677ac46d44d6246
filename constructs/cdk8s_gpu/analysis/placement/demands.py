"""What a pod asks of a node, and what a node has, in thousandths of each resource's unit."""

import functools
import math
from collections import Counter
from collections.abc import Mapping

from cdk8s_gpu.analysis.inventory import Inventory, Object, Requirement, Workload, dig
from cdk8s_gpu.analysis.selectors import Term
from cdk8s_gpu.analysis.views import Container
from cdk8s_gpu.model.quantities import amount_of

ONE = 1000


@functools.lru_cache(maxsize=4096)
def thousandths(quantity: str) -> int:
    """What is no quantity counts as nothing. `invalid-pod` reports it."""
    return math.ceil((amount_of(quantity) or 0) * ONE)


def amounts(quantities: object) -> Counter[str]:
    listed = quantities.items() if isinstance(quantities, Mapping) else ()
    return Counter({name: thousandths(str(quantity)) for name, quantity in listed})


def amount_text(name: str, amount: int) -> str:
    """Such as `2 of nvidia.com/gpu`, `0.5 of cpu` or `512Mi of memory`."""
    in_bytes = name.endswith(("memory", "storage")) or "hugepages-" in name
    number, unit = (amount / ONE / 2**20, "Mi") if in_bytes and amount else (amount / ONE, "")
    return f"{f'{number:.3f}'.rstrip('0').rstrip('.')}{unit} of {name}"


def runtime_class(inventory: Inventory, workload: Workload) -> Object | None:
    name = workload.pod.get("runtimeClassName")
    return inventory.find("node.k8s.io", "RuntimeClass", "", name) if name else None


def class_selector(found: Object | None) -> Term:
    """Admission adds this to each pod. The class's tolerations come too late for the DaemonSet controller."""
    selector = dig(found.body, "scheduling", "nodeSelector") if found else None
    pairs = selector.items() if isinstance(selector, dict) else ()
    return tuple(Requirement(key, "In", (str(value or ""),)) for key, value in pairs)


def stated(container: Container, side: str) -> Counter[str]:
    """A container's `requests` or `limits`. A limit stands in for a request that is left out."""
    resources = container.get("resources", {})
    limits = resources.get("limits", {})
    return amounts(limits if side == "limits" else {**limits, **resources.get("requests", {})})


def pod_total(inventory: Inventory, workload: Workload, side: str = "requests") -> Counter[str]:
    """As the scheduler adds them up: init containers run one at a time, beside the sidecars that came before."""
    running, peak = Counter[str](), Counter[str]()
    for container in workload.pod.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            running += stated(container, side)
        else:
            peak |= running + stated(container, side)
    for container in workload.pod.get("containers", ()):
        running += stated(container, side)
    found = runtime_class(inventory, workload)
    return (running | peak) + amounts(dig(found.body, "overhead", "podFixed") if found else None)
