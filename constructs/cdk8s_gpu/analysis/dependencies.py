"""What an agent depends on, and which agents break with it. `check`, `diff` and `verify` all go by this.

An agent needs the objects that its pod names, its account's rights, its controller, and the writers of the labels
that it selects.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from cdk8s_gpu.analysis import rights
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.finding import Finding, Findings
from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Object, Program, Workload, dig
from cdk8s_gpu.analysis.inventory.command_line import is_shell
from cdk8s_gpu.analysis.inventory.index import config_map_data
from cdk8s_gpu.analysis.inventory.labels import Labels
from cdk8s_gpu.analysis.placement import Group, Placement
from cdk8s_gpu.analysis.selectors import Requirement
from cdk8s_gpu.model import listed
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.manifests import CRITICAL_CLASSES, mappings_at
from cdk8s_gpu.model.secrets import masked

NFD_GROUP = "nfd.k8s-sigs.io"
_PLUGIN_FOLDER = PurePosixPath("/var/lib/kubelet/device-plugins")
_KEPT = {
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "argocd.argoproj.io/sync-options": "Prune=false",
    "helm.sh/resource-policy": "keep",
    "app.kubernetes.io/managed-by": "Helm",
}


class Dependency(NamedTuple):
    """An object that a pod names, and without which it does not start. The fields are `Inventory.find`'s arguments."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def consequence(self) -> str:
        """Returns what happens without it, as a clause."""
        is_config = self.kind in ("ConfigMap", "Secret")
        return "its new pods do not start" if is_config else "the API server refuses its new pods"


class Control(NamedTuple):
    """The controller without which an agent does nothing, and the API group through which the two talk."""

    program: Program
    api_group: str


def needed_objects(workload: Workload) -> list[Dependency]:
    """Returns the account, classes, ConfigMaps and Secrets that the pod needs, but for those that every cluster has."""
    pod, namespace, needed = workload.pod, workload.namespace, []
    if (account := rights.account_name(workload)) != "default":
        needed.append(Dependency("", "ServiceAccount", namespace, account))
    if (priority := pod.get("priorityClassName")) and priority not in CRITICAL_CLASSES:
        needed.append(Dependency("scheduling.k8s.io", "PriorityClass", "", priority))
    if runtime := pod.get("runtimeClassName"):
        needed.append(Dependency("node.k8s.io", "RuntimeClass", "", runtime))
    holders: list[object] = []
    for volume in workload.volumes:
        holders += (volume, *mappings_at(volume, "projected", "sources"))
    for container in workload.containers:
        holders += mappings_at(container, "envFrom")
        holders += (variable["valueFrom"] for variable in container.get("env", ()) if "valueFrom" in variable)
    for holder in holders:
        for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
            source = dig(holder, field) or dig(holder, f"{field}Ref") or dig(holder, f"{field}KeyRef")
            name = dig(source, "name") or dig(source, "secretName")
            if name and not dig(source, "optional"):
                needed.append(Dependency("", kind, namespace, str(name)))
    return list(dict.fromkeys(needed))


def control_of(inventory: Inventory, workload: Workload) -> Control | None:
    """Returns the controller that the agent needs: NFD's master for its worker, and an operator for its operands."""
    if workload.job == Job.NFD_WORKER:
        master = next(program for program in inventory.catalogue.programs if program.job == Job.NFD_MASTER)
        return Control(master, NFD_GROUP)
    for agent in inventory.catalogue.agents if workload.by_operator else ():
        if any(custom[:2] == (workload.source.group, workload.source.kind) for custom in agent.custom_resources):
            return Control(agent.programs[0], workload.source.group)
    return None


def controllers_of(inventory: Inventory, workload: Workload) -> list[Workload]:
    """Returns the input's workloads of which the agent needs one to run. It is empty if there are none.

    A controller whose image is not known, as after a mirror has renamed it, is told by its rights.
    """
    if not (control := control_of(inventory, workload)):
        return []
    # A chart's clean-up Job runs the controller's program too.
    lasting = [other for other in inventory.workloads if other.kind not in ("Job", "CronJob")]
    if known := [other for other in lasting if other.runs(control.program)]:
        return known
    bindings = controllers_bindings(inventory, control)
    unknown = (other for other in lasting if other.kind == "Deployment" and not other.program)
    return [other for other in unknown if any(binding in bindings for binding in rights.bindings_of(inventory, other))]


def awaited_controllers(inventory: Inventory) -> list[Workload]:
    """Returns every controller of the input that agents or nodes wait for."""
    awaited = (Job.NFD_MASTER, Job.CONTROLLER)
    controllers = [one for one in inventory.workloads if one.kind == "Deployment" and one.job in awaited]
    for agent in inventory.daemon_sets:
        controllers += controllers_of(inventory, agent)
    return list(dict.fromkeys(controllers))


def holds_rest_of(inventory: Inventory, control: Control) -> bool:
    """Returns whether the input has an account with the controller's rights, and no workload that uses it."""
    used = {rights.account_name(workload) for workload in inventory.workloads}
    unused = [account.name for account in inventory.of_kind("", "ServiceAccount") if account.name not in used]
    bindings = controllers_bindings(inventory, control)
    return any(rights.names_account(binding, name) for binding in bindings for name in unused)


def controllers_bindings(inventory: Inventory, control: Control) -> list[Object]:
    """Returns the bindings that give rights in the controller's API group, in the whole cluster."""
    found = []
    for binding in inventory.of_kind(rights.RBAC, "ClusterRoleBinding"):
        role = rights.role_of(inventory, binding)
        if role and any(control.api_group in rule.get("apiGroups", ()) for rule in role.body.get("rules", ())):
            found.append(binding)
    return found


def device_classes_of(inventory: Inventory, workload: Workload) -> list[Object]:
    """Returns the DeviceClasses through which pods claim a DRA driver's devices. It is empty for any other agent."""
    if not (workload.program and workload.program.through_dra and workload.vendor):
        return []
    classes = inventory.of_kind("resource.k8s.io", "DeviceClass")
    return [found for found in classes if workload.vendor in str(found.spec.get("selectors"))]


def removed_dependencies(before: Inventory, after: Inventory) -> Findings:
    """Yields an error for each workload of `after` that needs something which the change takes away.

    What an earlier input held is not managed elsewhere, so its absence leaves no doubt.
    """
    earlier = {(old.kind, old.key): old for old in (*before.workloads, *before.daemon_sets)}
    for workload in dict.fromkeys((*after.workloads, *after.daemon_sets)):
        old = earlier.get((workload.kind, workload.key))
        for problem in _removed(before, after, old, workload):
            yield Finding("error", workload, problem, "Keep it, or remove what needs it too.")
        if old and old.kind == "Deployment" and runs_another_program(after.catalogue, old, workload):
            yield Finding("error", workload, f"It {what_runs_instead(old, workload)}.", "Keep its image and command.")


def runs_another_program(catalogue: Catalogue, old: Workload, new: Workload) -> bool:
    """Returns whether a known program gives way to another, whatever the annotations still say.

    An image that is not recognised counts as a private build if its name or its tag recalls the old one.
    """
    if not old.agent_container or old.by_operator or new.by_operator:
        return False
    known = catalogue.recognise({"image": _image(new)})
    same_image = _image(new) == _image(old) and not any(map(is_shell, new.pod.get("containers", ())))
    if (known or same_image) and not new.agent_container:  # The command starts something else in an agent's image.
        return True
    was, now = parse_image(_image(old)), parse_image(_image(new))
    words = [set(re.split("[-_.]", image.repository.rpartition("/")[2])) for image in (was, now)]
    if words[0] & words[1] or (was.tag and was.tag == now.tag):
        return False
    return not (known and known.job == old.job) and (new.key == old.key or not new.agent_container)


def what_runs_instead(old: Workload, new: Workload) -> str:
    """Returns the words that follow "it" for a workload that runs another program."""
    what = masked(_image(new), "image") if _image(new) not in ("", _image(old)) else "another program"
    return f"now runs {what}, which is not known to do its job"


def _image(workload: Workload) -> str:
    containers = [workload.agent_container] if workload.agent_container else workload.containers
    return containers[0].get("image", "") if containers else ""


def _removed(before: Inventory, after: Inventory, old: Workload | None, workload: Workload) -> Iterator[str]:
    for needed in needed_objects(workload):
        if before.find(*needed) and not after.find(*needed):
            yield f"Its {needed.kind} {needed.name} is removed: once that is pruned, {needed.consequence}."
    if not old:
        return
    if workload.program:
        yield from _emptied_configs(before, after, workload)
        yield from _newly_held_back(old, workload)
    for holder in _holders(before, workload):
        if not (after.find(holder.group, holder.kind, "", holder.name) or _outlasts_pruning(holder)):
            yield f"Its {holder.kind} {holder.name} is removed, and pruning that deletes it too."
    if (controllers := controllers_of(before, old)) and not controllers_of(after, workload):
        yield f"Its controller, {controllers[0]}, is removed."
    yield from _removed_classes(device_classes_of(before, old), device_classes_of(after, workload))
    if not workload.by_operator:
        yield from _removed_rights(before, after, old, workload)
        if old.job == Job.PLUGIN and _mounts_plugin_folder(old) and not _mounts_plugin_folder(workload):
            yield "It no longer mounts the kubelet's folder for plugins, so it cannot offer its devices."


def _emptied_configs(before: Inventory, after: Inventory, workload: Workload) -> Iterator[str]:
    for needed in needed_objects(workload):
        was, now = before.find(*needed), after.find(*needed)
        if needed.kind == "ConfigMap" and was and now and config_map_data(was) and not config_map_data(now):
            yield f"Its ConfigMap {needed.name} is emptied of all that it read there."


def _newly_held_back(old: Workload, new: Workload) -> Iterator[str]:
    """Yields a problem if the pods come to wait for something other than the cluster's own scheduler."""
    if dig(new.pod, "schedulingGates") and not dig(old.pod, "schedulingGates"):
        yield "Its new pods stay Pending until something removes their schedulingGates."
    scheduler = dig(new.pod, "schedulerName")
    if scheduler and scheduler not in ("default-scheduler", dig(old.pod, "schedulerName")):
        yield f"Its new pods stay Pending unless the scheduler {scheduler} runs and accepts them."


def _mounts_plugin_folder(workload: Workload) -> bool:
    mounts = (mount for container in workload.containers for mount in container.get("volumeMounts", ()))
    return any(_PLUGIN_FOLDER.is_relative_to(mount.get("mountPath", "")) for mount in mounts)


def _holders(inventory: Inventory, workload: Workload) -> Iterator[Object]:
    """Yields the workload's Namespace, and for an operand the CRD of the resource that it is made from."""
    if namespace := inventory.find("", "Namespace", "", workload.namespace):
        yield namespace
    source = workload.source
    for definition in inventory.of_kind("apiextensions.k8s.io", "CustomResourceDefinition") if source.is_custom else ():
        if (definition.spec.get("group"), dig(definition.spec, "names", "kind")) == (source.group, source.kind):
            yield definition


def _outlasts_pruning(obj: Object) -> bool:
    """Returns whether Flux, Argo CD or Helm is told to keep the object, or Helm made it and so nothing prunes it."""
    marks = {**obj.labels, **obj.annotations}
    return any(word in marks.get(key, "") for key, word in _KEPT.items())


def _removed_classes(before: list[Object], after: list[Object]) -> Iterator[str]:
    """Yields a problem if no class is left, or if the main one goes, which is named after the driver."""
    for device_class in before:
        is_main = device_class.name in str(device_class.spec["selectors"])
        if device_class.name not in {kept.name for kept in after} and (is_main or not after):
            yield f"Its DeviceClass {device_class.name} is removed, so pods cannot claim its devices."


def _removed_rights(before: Inventory, after: Inventory, old: Workload, workload: Workload) -> Iterator[str]:
    def is_removed(binding: Object) -> bool:
        return rights.role_of(before, binding) is not None and rights.role_of(after, binding) is None

    had = rights.bindings_of(before, old)
    if not had:
        return
    if workload.program and any(workload.program.rights(after, workload)):
        lacked = rights.unmet_rights(before, old, lambda binding: False)
        if needs := [need for need in rights.unmet_rights(after, workload, is_removed) if need not in lacked]:
            yield f"Its account may no longer {listed(needs, 'or')}."
    elif rights.has_token(after, workload) and not (old.program and any(old.program.rights(before, old))):
        # What such a program needs is not known, so only the loss of every binding of a kind counts.
        left = {binding.kind for binding in rights.bindings_of(after, workload) if not is_removed(binding)}
        lost = (binding for binding in had if left.isdisjoint((binding.kind, "ClusterRoleBinding")))
        if binding := next(lost, None):
            yield f"Its account loses the rights that {binding} gave it."


def broken_agents(
    placement: Placement, faults: Iterable[Finding], group: Group | None = None
) -> dict[Workload, Finding]:
    """Returns each workload that cannot work because of the faults, with a finding whose problem is a clause.

    A fault's subject is a workload, or the custom resource that makes some. It breaks that workload, the agents of
    a controller, and the agents that select a label which only broken ones write. With a `group`, the labels that its
    nodes have count. With none, the result is what holds on every new node.
    """
    inventory = placement.inventory
    broken: dict[Workload, Finding] = {}
    for fault in faults:
        struck = [fault.subject] if isinstance(fault.subject, Workload) else []
        struck += [agent for agent in inventory.daemon_sets if agent.by_operator and agent.source is fault.subject]
        clause = fault.problem[:1].lower() + fault.problem[1:].removesuffix(".")
        for workload in struck:
            broken.setdefault(workload, replace(fault, subject=workload, problem=clause))
    count = 0
    while count < len(broken):
        count = len(broken)
        for agent in inventory.daemon_sets:
            if agent not in broken and (found := _inherited(placement, broken, agent, group)):
                broken[agent] = found
    return broken


def _inherited(
    placement: Placement, broken: dict[Workload, Finding], agent: Workload, group: Group | None
) -> Finding | None:
    """Returns the fault that the agent has from its controller or from the writer of a label, if any."""
    controllers = controllers_of(placement.inventory, agent)
    if controllers and all(controller in broken for controller in controllers):
        return _passed_on(broken[controllers[0]], agent, "its controller")
    given = placement.writers.before_agents(group.node, group.platform) if group else Labels()
    found = None
    for term in agent.terms:
        if group and not group.labels.meet_any([term]):
            continue
        awaited = (wanted for wanted in term if not given.meet(wanted))
        lost = {wanted.key: _broken_writer(placement, broken, wanted, group) for wanted in awaited}
        key, writer = next(((key, writer) for key, writer in lost.items() if writer), ("", None))
        if not writer:
            return None
        found = found or _passed_on(broken[writer], agent, f"it needs the label {key}, whose writer")
    return found


def _passed_on(fault: Finding, agent: Workload, role: str) -> Finding:
    problem = f"{role}, {fault.subject}, cannot work: {fault.problem}"
    return replace(fault, subject=agent, problem=problem, changes=fault.changes or fault.subject)


def _broken_writer(
    placement: Placement, broken: Container[Workload], wanted: Requirement, group: Group | None
) -> Workload | None:
    """Returns a broken workload without which nothing writes the label, if there is one."""
    writers, inventory = placement.writers, placement.inventory
    chain: list[list[Workload]] = []
    through_nfd = writers.is_nfd_label(wanted.key)
    if operator := writers.operator_of(wanted.key):
        chain.append([other for other in inventory.workloads if other.runs(operator.program)])
        through_nfd = not (group and any(trigger.key in group.node.labels for trigger in operator.triggers))
    elif (program := inventory.catalogue.writer_of(wanted.key)) and not through_nfd:
        chain.append([labeller for labeller in writers.labellers if labeller.runs(program)])
        through_nfd = bool(program.writes and program.writes.through_nfd)
    if through_nfd and not writers.has_platform_nfd(group.platform if group else None):
        chain.append(writers.workers)
    for link in chain:
        here = [writer for writer in link if not group or writer.kind != "DaemonSet" or group.fits(writer)]
        if here and all(writer in broken for writer in here):
            return here[0]
    return None
