"""What kubectl would print of a sound cluster, made without a control plane, for tests to spoil."""

import copy
import json

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.agents.gcm.description import HEALTH, all_conditions
from cdk8s_gpu.analysis.facts.recorded import read_facts
from cdk8s_gpu.analysis.inventory import Inventory
from cdk8s_gpu.analysis.placement import Answer
from cdk8s_gpu.analysis.reading.inputs import read_manifests
from cdk8s_gpu.analysis.summary import summarize
from cdk8s_gpu.model.vendors import VENDORS
from tests.support.checking import daemon_set, node
from tests.support.live import node_conditions, pod_status

LONG_AGO, JUST_NOW, NOW = "2026-01-01T00:00:00Z", "2026-03-01T11:55:00Z", "2026-03-01T12:00:00Z"


class Dump:
    """Each pool of the folder has the nodes POOL-0, POOL-1 and POOL-2. A count that is not known is a usual one."""

    def __init__(self, folder):
        self.items = []
        inventory = Inventory(read_manifests([folder]), known_agents())
        view = read_facts(folder / "cluster.facts").view(inventory)
        groups = {group.node.pool: group for group in view.groups}
        hosts = {pool: [self._add_node(group, view, index) for index in range(3)] for pool, group in groups.items()}
        for workload in inventory.daemon_sets:
            body = _made_by_operator(workload) if workload.by_operator else copy.deepcopy(workload.source.original)
            reached = (pool for pool, group in groups.items() if group.runs(workload) is Answer.YES)
            self.add_daemon_set(body, [name for pool in reached for name in hosts[pool]])
        for workload in (workload for workload in inventory.workloads if workload.kind == "Deployment"):
            self._add_pod(workload.source.original, next(iter(hosts.values()))[0], "ReplicaSet")

    def _add_node(self, group, view, index):
        name, summary = f"{group.node.pool}-{index}", summarize(view.placement, group)
        plugins = (agent for agent in summary.sure() if not (agent.workload and _is_dra(agent.workload)))
        amounts = {offer.name.replace("*", "1g"): _amount(offer) for agent in plugins for offer in agent.offers}
        if not summary.offers:  # The plugin is installed in another way.
            amounts = {VENDORS[vendor].resource: "8" for vendor in group.node.hardware.vendors or ()}
        labels = {key: value.replace("?", "x") for key, value in group.labels.known.items() if key != "metadata.name"}
        body = node(name, labels | {"kubernetes.io/hostname": name}, map(str, group.node.taints), amounts)
        body["metadata"]["creationTimestamp"] = LONG_AGO
        body["status"] |= {"capacity": dict(amounts), "conditions": node_conditions(NOW, _conditions(view, summary))}
        self.items.append(body)
        return name

    def add_daemon_set(self, body, nodes, **metadata):
        body["metadata"] |= {"creationTimestamp": LONG_AGO, "generation": 1, **metadata}
        body["metadata"].setdefault("annotations", {})["deprecated.daemonset.template.generation"] = "1"
        counts = dict.fromkeys(("desiredNumberScheduled", "updatedNumberScheduled", "numberReady"), len(nodes))
        self.items.append(body | {"status": {"observedGeneration": 1, **counts}})
        for name in nodes:
            self._add_pod(body, name, "DaemonSet")

    def _add_pod(self, owner, node_name, kind):
        template, name = copy.deepcopy(owner["spec"]["template"]), owner["metadata"]["name"]
        metadata = {
            "name": f"{name}-{node_name}",
            "namespace": owner["metadata"]["namespace"],
            "labels": {**template["metadata"]["labels"], "pod-template-generation": "1"},
            "creationTimestamp": LONG_AGO,
            "ownerReferences": [{"kind": kind, "name": name}],
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        pod["spec"]["nodeName"] = node_name
        self.items.append(pod | {"status": pod_status(pod)})

    def all(self, kind):
        return [item for item in self.items if item["kind"] == kind]

    def one(self, kind, name):
        (found,) = (item for item in self.all(kind) if item["metadata"]["name"] == name)
        return found

    def pod(self, owner, node_name):
        return self.one("Pod", f"{owner}-{node_name}")

    def advertise(self, node_name, amounts):
        self.one("Node", node_name)["status"] |= {"allocatable": amounts, "capacity": amounts}

    def remove(self, unwanted):
        self.items = [item for item in self.items if not unwanted(item)]

    def text(self):
        listed = {"apiVersion": "v1", "items": self.items, "kind": "List", "metadata": {"resourceVersion": ""}}
        return json.dumps(listed, indent=4) + "\n"


def _amount(offer):
    usual = {"aws.amazon.com/neuron": 16, "vpc.amazonaws.com/efa": 32}
    return str(offer.bounds[0] if offer.bounds else usual.get(offer.name, 8))


def _conditions(view, summary):
    own = [agent.workload for agent in summary.sure() if agent.workload and agent.workload.runs(HEALTH)]
    return sorted({*summary.conditions, *(name for agent in own for name in all_conditions(view.inventory, agent))})


def _is_dra(workload):
    return workload.program and workload.program.through_dra


def _made_by_operator(workload):
    image = workload.agent_container.get("image") or workload.program.image or "example.com/operand:1"
    where = {"nodeSelector": workload.pod["nodeSelector"], "tolerations": workload.tolerations}
    body = daemon_set(workload.name, image, namespace=workload.namespace or "operands", **where)
    body["metadata"]["ownerReferences"] = [{"kind": workload.source.kind, "name": workload.source.name}]
    return body
