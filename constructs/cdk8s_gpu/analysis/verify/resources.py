"""Compares the extended resources that a node advertises with what its plugins should offer."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from cdk8s_gpu.analysis.descriptions import Presence
from cdk8s_gpu.analysis.finding import NOWHERE, Finding, Severity
from cdk8s_gpu.analysis.nodes import Node
from cdk8s_gpu.analysis.summary import Offer, Provider
from cdk8s_gpu.analysis.verify.agents import AgentState
from cdk8s_gpu.analysis.verify.live import LiveNode
from cdk8s_gpu.analysis.verify.results import Observations, ResourceCount
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.vendors import VENDORS

_CHECK = "resource-count"
_HARDWARE = "Look for the lost device in the node's kernel log and in the plugin's log, and drain the node."
_DROPPED = "a device has dropped out", _HARDWARE
_PLUGIN = "Repair the plugin on this node, or read its log if it is ready."
_DOMAINS = {vendor.resource.partition("/")[0]: vendor.name for vendor in VENDORS.values()}
"""The vendor's name for each domain that a vendor's resources are in."""


class ResourceVerifier:
    """Counts the resources of each pool, and reports the nodes whose amounts are wrong."""

    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        self._peers: dict[tuple[str, Hashable], dict[str, int]] = {}

    def count(self, entry: LiveNode, node: Node, provider: Provider) -> None:
        """Adds the node to its pool's totals."""
        for offer in _offers(entry, node, provider):
            total = self._observations.pools[node.pool].resources.setdefault(offer.name, ResourceCount())
            total.advertised += _amount(entry.allocatable, offer)
            if total.expected is None or offer.count is None:
                total.expected = None
            else:
                total.expected += offer.count
            total.sharing = total.sharing or offer.sharing

    def check(self, entry: LiveNode, node: Node, provider: Provider, state: AgentState) -> None:
        """Reports where the node advertises another amount than this provider should offer."""
        offers = _offers(entry, node, provider)
        program = provider.workload and provider.workload.program
        if program and program.through_dra and program.provides:
            self._observations.unverified(
                "The devices that DRA offers, since ResourceSlices are not in the file.", node.name
            )
        if not offers:
            return
        who = provider.title if provider.workload else f"{provider.title}'s own plugin"

        def report(problem: str, cause: str, remedy: str, severity: Severity = "error") -> None:
            cause, remedy = (f"{who} does not work: {state.cause}", _PLUGIN) if state.cause else (cause, remedy)
            finding = Finding(severity, NOWHERE, f"{problem} Likely cause: {cause}.", remedy)
            self._observations.add(_CHECK, node.name, finding)

        unhealthy = False
        for offer in offers:
            seen, known = _amount(entry.allocatable, offer), _amount(entry.capacity, offer)
            if offer.count and seen != offer.count:
                shared = f" ({offer.devices} x {offer.replicas}, {offer.sharing})" if offer.sharing else ""
                cause = _DROPPED if _labels_count_fewer(node) else _cause(offer, seen, known)
                report(f"{offer.name} is {seen}, and should be {offer.count}{shared}.", *cause)
            elif not offer.count and offer.bounds and seen and not offer.bounds[0] <= seen <= offer.bounds[1]:
                unhealthy = True
                problem = f"{offer.name} is {seen}, and should be from {offer.bounds[0]} to {offer.bounds[1]}."
                report(problem, *_cause(offer, seen, known))
            elif seen < known and (seen or len(offers) == 1):
                unhealthy = True
                report(f"{offer.name} is {seen}, of a capacity of {known}.", *_cause(offer, seen, known))
        if unhealthy or all(offer.count for offer in offers):
            return
        name, gpus = offers[0].name, node.hardware.gpu_count
        # Sharing and partitioning may rename a vendor's resource, and never make fewer of it than there are GPUs.
        domain = name.partition("/")[0]
        family = [Offer(f"{domain}/*")] if domain in _DOMAINS else offers
        seen = sum(_amount(entry.allocatable, offer) for offer in family)
        chosen = program and program.resources and all(offer.replicas and not offer.note for offer in offers)
        if not seen:
            is_sure = domain in _DOMAINS or (program and program.device)
            report(f"It advertises no {name}.", *_cause(offers[0], 0, 0), "error" if is_sure else "warning")
        elif gpus and domain in _DOMAINS and seen < gpus and not chosen:
            report(f"{name} is {seen}, and should be at least {gpus}.", *_cause(offers[0], seen, seen))
        else:
            why = (
                "the sharing or the devices are not known"
                if gpus or domain not in _DOMAINS
                else "no `gpu_count` is known"
            )
            self._observations.unverified(f"The exact count of {name}, since {why}.", node.name)
            if node.pool:
                likeness = node.pool, node.labels.get(INSTANCE_TYPE), provider.offers
                self._peers.setdefault((name, likeness), {})[node.name] = seen

    def unserved(self, entry: LiveNode, node: Node, may_be_meant: bool) -> None:
        """Reports on an accelerator node to which the manifests and the platform give no plugin.

        It `may_be_meant` to advertise nothing if a label turns its plugin off, or if a DRA driver runs there.
        """
        for vendor in node.hardware.vendors or ():
            name = VENDORS[vendor].resource
            if _amount(entry.allocatable, Offer(f"{name.partition('/')[0]}/*")):
                self._observations.unverified(
                    f"The count of {name}, since no plugin in the manifests offers it.", node.name
                )
            else:
                cause = "a label turns its plugin off, or DRA serves it" if may_be_meant else "no plugin selects it"
                problem = f"It advertises no {name}. Likely cause: {cause}."
                remedy = "Run `cdk8s-gpu check` with these nodes as `--nodes`, to see what keeps the plugin off."
                severity: Severity = "warning" if may_be_meant else "error"
                self._observations.add(_CHECK, node.name, Finding(severity, NOWHERE, problem, remedy))

    def compare_peers(self) -> None:
        """Reports nodes with fewer devices than most of their pool and type, where the right count is not known."""
        for (name, _), counts in self._peers.items():
            ((usual, times),) = Counter(counts.values()).most_common(1)
            if times <= len(counts) / 2:
                continue
            for node, seen in counts.items():
                if seen < usual:
                    problem = f"{name} is {seen}, where most such nodes of its pool have {usual}."
                    self._observations.add(_CHECK, node, Finding("warning", NOWHERE, problem, _HARDWARE))


def _offers(entry: LiveNode, node: Node, provider: Provider) -> Sequence[Offer]:
    """Returns the offers that the node's status should count. A plugin may run on a node that lacks its hardware."""
    program = provider.workload and provider.workload.program
    offers = [] if program and program.through_dra else provider.offers
    vendor = _DOMAINS.get(offers[0].name.partition("/")[0]) if offers else None
    if vendor:
        return offers if node.hardware.has(vendor) else []
    if program and (not program.device or program.device.on(node) is Presence.PRESENT):
        return offers
    return [offer for offer in offers if offer.name in entry.capacity]


def _labels_count_fewer(node: Node) -> bool:
    """Returns whether the node's labeller sees fewer GPUs than the node should have."""
    counts = (node.labels.get(VENDORS[vendor].count_label, "") for vendor in node.hardware.vendors or ())
    return any(count.isdecimal() and 0 < int(count) < (node.hardware.gpu_count or 0) for count in counts)


def _amount(amounts: Mapping[str, int], offer: Offer) -> int:
    if offer.name.endswith("*"):
        return sum(amount for name, amount in amounts.items() if name.startswith(offer.name[:-1]))
    return amounts.get(offer.name, 0)


def _cause(offer: Offer, seen: int, capacity: int) -> tuple[str, str]:
    """Returns the likely cause of a wrong count, and the remedy."""
    if seen < capacity and not (offer.count and seen > offer.count):
        return "the plugin has marked devices as unhealthy", _HARDWARE
    if not seen:
        return "the plugin has found no device, or has not registered under this name", _PLUGIN
    if offer.count and (seen > offer.count or seen == offer.devices):
        cause = "the plugin shares its devices in another way than the manifests say"
        return cause, "Check that the plugin's config is applied, and restart its pod."
    return _DROPPED
