"""Each example cluster is broken in one way at a time, and the command line must notice."""

import json
import os
import random
import shutil

import pytest
import yaml

from cdk8s_gpu.platforms._presets import PRESETS
from tests.support.checking import config_map, node, pod_of, run, run_json, write_nodes, write_yaml
from tests.support.diffing import requiring
from tests.support.tools import ROOT

EXAMPLES = sorted(folder.name for folder in (ROOT / "dist").iterdir() if folder.is_dir())
TRIES = int(os.environ.get("BREAKAGES", "5"))
RBAC_BINDINGS = ("ClusterRoleBinding", "RoleBinding")


class Example:
    """A copy of one cluster of dist/. What its agents need is worked out here, and not by the library."""

    def __init__(self, name, tmp_path):
        self.original, self.folder = ROOT / "dist" / name, tmp_path / name
        shutil.copytree(self.original, self.folder)
        self.facts = json.loads((self.folder / "cluster.facts").read_text())
        files = sorted(self.folder.rglob("*.yaml"))
        self.objects = {
            file: yaml.load(file.read_text(), yaml.CSafeLoader) for file in files if "definition" not in file.name
        }
        self.pools = self.facts["node_pools"]

    def of(self, *kinds):
        return {file: obj for file, obj in self.objects.items() if obj["kind"] in kinds}

    def agents(self):
        """The DaemonSets and the controllers that they wait for."""
        helpers = ("-gc", "-kmm-controller", "-kmm-webhook-server")
        workloads = self.of("DaemonSet", "Deployment").items()
        return {file: obj for file, obj in workloads if not name_of(obj).endswith(helpers)}

    def needed_files(self):
        for file, agent in self.agents().items():
            pod = pod_of(agent)
            account = pod.get("serviceAccountName")
            named = {("ServiceAccount", account), ("RuntimeClass", pod.get("runtimeClassName"))}
            named |= {
                ("ConfigMap", volume["configMap"]["name"]) for volume in pod.get("volumes", ()) if "configMap" in volume
            }
            named |= {("Namespace", agent["metadata"]["namespace"]), ("DeviceClass", "gpu.nvidia.com")}
            bindings = [one for one in self.of(*RBAC_BINDINGS).values() if one["subjects"][0]["name"] == account]
            # Of two bindings, the one for the agent's own namespace may give only what it can do without.
            for binding in sorted(bindings, key=lambda one: one["kind"])[:1]:
                named |= {(binding["kind"], name_of(binding)), (binding["roleRef"]["kind"], binding["roleRef"]["name"])}
            yield from (other for other, obj in self.objects.items() if (obj["kind"], name_of(obj)) in named)
            if agent["kind"] == "Deployment":
                yield file

    def breakages(self):
        """Pairs of a file and its new text. No text means that it is removed."""
        found = [(file, None) for file in dict.fromkeys(self.needed_files())]
        tainted = any(pool.get("taints") for pool in self.pools)
        for file, agent in self.agents().items():
            is_controller = agent["kind"] == "Deployment"
            changes = [{"runtimeClassName": "nvidai"}, {"runtimeClassName": "other"}, {"serviceAccountName": "other"}]
            changes.append({"nodeSelector": {"example.com/pool": "none"}})
            if is_controller:
                changes.append({"affinity": requiring("example.com/pool", "In", "none")})
            if tainted and not is_controller and self.serves_a_tainted_pool(agent):
                changes.append({"tolerations": [{"key": "example.com/other", "operator": "Exists"}]})
            for change in changes:
                spoiled = json.loads(json.dumps(agent))
                pod_of(spoiled).update(change)
                found.append((file, yaml.safe_dump(spoiled)))
            if is_controller:
                found.append((file, yaml.safe_dump({**agent, "spec": {**agent["spec"], "replicas": 0}})))
        return found

    def serves_a_tainted_pool(self, agent):
        key = f"{agent['metadata']['namespace']}/{name_of(agent)}"
        if not hasattr(self, "placement"):
            self.placement = run_json(self.original)["placement"]
        return any(pool.get("taints") and pool["name"] in self.placement[key] for pool in self.pools)

    def broken(self, seed):
        """Yields a description of each of a few breakages, while the folder has it."""
        breakages = self.breakages()
        for file, text in random.Random(seed).sample(breakages, min(TRIES, len(breakages))):
            sound = file.read_text()
            file.write_text(text) if text else file.unlink()
            changed = (
                set(text.splitlines()) - set(yaml.safe_dump(self.objects[file]).splitlines()) if text else "removed"
            )
            yield f"{file.name}: {changed}"
            file.write_text(sound)

    def true_facts(self, tmp_path):
        """Options that say what holds for this cluster. Its nodes have run the sound agents, and have their labels."""
        nodes = []
        for pool in self.pools:
            labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", **pool.get("labels", {})}
            labels |= {"karpenter.sh/nodepool": pool["name"], "feature.node.kubernetes.io/kernel-version.major": "6"}
            if pool.get("accelerator") == "nvidia":
                labels["feature.node.kubernetes.io/pci-10de.present"] = "true"
            nodes.append(node_of(pool, labels))
        options = [["--kubernetes", self.facts["kubernetes"]], ["--namespace", "default"]]
        if nodes:
            options.append(["--nodes", write_nodes(tmp_path / "nodes.json", nodes)])
        if (platform := self.facts.get("platform", {}).get("name")) in PRESETS:
            options.append(["--platform", platform])
        return options


def name_of(obj):
    return obj["metadata"]["name"]


def node_of(pool, labels):
    return node(f"{pool['name']}-1", labels, pool.get("taints", ()))


def errors(*args):
    return {(found["check"], found["object"]) for found in run_json(*args)["findings"] if found["severity"] == "error"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_check_or_diff_fails_with_no_flags(name, tmp_path):
    example = Example(name, tmp_path)
    assert (errors(example.folder), run("diff", example.original, example.folder).exit_code) == (set(), 0)
    passed = [
        breakage
        for breakage in example.broken(seed=name)
        if not errors(example.folder) and run("diff", example.original, example.folder).exit_code != 1
    ]
    assert passed == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_error_disappears_when_true_facts_are_added(name, tmp_path):
    example, rng = Example(name, tmp_path), random.Random(name)
    options = example.true_facts(tmp_path)
    for breakage in example.broken(seed=f"{name} again"):
        chosen = [word for option in rng.sample(options, rng.randint(1, len(options))) for word in option]
        assert errors(example.folder) <= errors(example.folder, *chosen), (breakage, chosen)


@pytest.mark.parametrize("fact", [0, 1, 2, 3, "one more ConfigMap"])
def test_a_cluster_without_nfds_worker_has_the_same_errors_whatever_is_added(fact, tmp_path):
    example = Example("eks-mixed", tmp_path)
    next(example.folder.rglob("daemonset*discovery-worker.yaml")).unlink()
    before, options = errors(example.folder), []
    if isinstance(fact, int):
        options = example.true_facts(tmp_path)[fact]
    else:
        write_yaml(next(example.folder.glob("1*")) / "mine.yaml", [config_map("mine", {})])
    assert len(before) == 4
    assert errors(example.folder, *options) == before


def test_a_crd_that_was_rendered_and_has_gone_is_an_error(tmp_path):
    example = Example("legacy", tmp_path)
    next(example.folder.rglob("*definition_nodefeatures.*")).unlink()
    assert errors(example.folder) == {("missing-reference", "CustomResourceDefinition nodefeatures.nfd.k8s-sigs.io")}


@pytest.mark.parametrize(("name", "controller"), [("eks-mixed", "*-master"), ("bare-metal", "*_gpu-operator")])
def test_the_table_does_not_say_yes_of_an_agent_whose_controller_is_down(name, controller, tmp_path):
    example = Example(name, tmp_path)
    assert "broken" not in run("check", example.folder).stdout.replace(str(tmp_path), "")
    (file,) = example.folder.rglob(f"deployment{controller}.yaml")
    example.objects[file]["spec"]["replicas"] = 0
    write_yaml(file, [example.objects[file]])
    printed = run("check", example.folder).stdout
    row = next(line for line in printed.splitlines() if "nvidia-device-plugin" in line.partition(" ")[0])
    assert ("broken (" in row, "yes" in row) == (True, False)
    assert printed.count("because of the error pending-controller of Deployment") == 1
