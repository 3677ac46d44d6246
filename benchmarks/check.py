"""Times `cdk8s-gpu check` on a large cluster, start-up included."""

import json
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import yaml

from benchmarks.measure import Cost, measure, summary

COMMAND = Path(sys.executable).with_name("cdk8s-gpu")
MANIFESTS = Path(__file__).resolve().parents[1] / "dist" / "eks-mixed"
NODES = 5000
DECLARED_POOLS = 300
EMPTY_POOLS = 20
POOLS = (
    # Name, instance type, system, accelerator resource.
    ("system", "m6i.4xlarge", "Amazon Linux 2023.9.20251110", ""),
    ("al2023", "p5.48xlarge", "Amazon Linux 2023.9.20251110", "nvidia.com/gpu"),
    ("al2023", "g6e.12xlarge", "Amazon Linux 2023.9.20251110", "nvidia.com/gpu"),
    ("bottlerocket", "p4d.24xlarge", "Bottlerocket OS 1.50.0 (aws-k8s-1.34-nvidia)", "nvidia.com/gpu"),
    ("trainium", "trn1.32xlarge", "Amazon Linux 2023.9.20251110", "aws.amazon.com/neuron"),
)


def node(index: int) -> dict[str, Any]:
    """A node as large as a busy one: NFD's labels, the kubelet's 50 images and its conditions."""
    pool, instance_type, system, resource = POOLS[index % len(POOLS)]
    name = f"ip-10-{index // 65536}-{index // 256 % 256}-{index % 256}.us-west-2.compute.internal"
    features = [f"cpu-cpuid.FEATURE{each}" for each in range(60)] + ["pci-10de.present"] * ("nvidia" in resource)
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": instance_type,
        "topology.kubernetes.io/zone": f"us-west-2{'abc'[index % 3]}",
        "eks.amazonaws.com/nodegroup": pool,
        **{f"feature.node.kubernetes.io/{each}": "true" for each in features},
    }
    resources = {"cpu": "192", "memory": "2097112352Ki", "pods": "100", **({resource: "8"} if resource else {})}
    images = [f"registry.example.com/team/service-{each}" for each in range(50)]
    moment = "2026-01-01T00:00:00Z"
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "uid": f"{index:032x}",
            "creationTimestamp": moment,
            "labels": labels,
            "annotations": {"nfd.node.kubernetes.io/feature-labels": ",".join(features)},
        },
        "spec": {
            "providerID": f"aws:///us-west-2a/i-{index:017x}",
            "taints": [{"key": resource, "value": "true", "effect": "NoSchedule"}] if resource else [],
        },
        "status": {
            "allocatable": resources,
            "capacity": resources,
            "conditions": [
                {"type": each, "status": str(each == "Ready"), "lastHeartbeatTime": moment, "reason": f"Kubelet{each}"}
                for each in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
            ],
            "images": [{"names": [f"{each}@sha256:{index:064x}", f"{each}:v1"], "sizeBytes": index} for each in images],
            "nodeInfo": {"kubeletVersion": "v1.34.1-eks-113cf36", "osImage": system},
        },
    }


def write_nodes(path: Path, count: int) -> Path:
    """As kubectl writes a list."""
    with path.open("w") as file:
        if path.suffix == ".yaml":
            file.write("apiVersion: v1\nkind: List\nitems:\n")
            dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
            file.writelines(yaml.dump([json.loads(json.dumps(node(each)))], Dumper=dumper) for each in range(count))
        else:
            file.write('{"apiVersion": "v1", "kind": "List", "items": [\n')
            for index in range(count):
                file.write(",\n" * bool(index) + textwrap.indent(json.dumps(node(index), indent=4), " " * 8))
            file.write("\n]}\n")
    return path


def write_pools(path: Path, count: int) -> Path:
    """Karpenter's NodePools, each of which asks for 48 kinds of node: 24 instance types, spot and on demand."""
    requirements = [
        {"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": ["g5", "g6", "g6e"]},
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot", "on-demand"]},
    ]
    spec = {"requirements": requirements, "taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    # The device plugin in MANIFESTS selects on this label.
    template = {"metadata": {"labels": {"eks.amazonaws.com/nodegroup": "al2023"}}, "spec": spec}
    pool = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "spec": {"template": template}}
    path.write_text(yaml.safe_dump_all({**pool, "metadata": {"name": f"team-{index}"}} for index in range(count)))
    return path


def report(what: str, arguments: Sequence[str | Path], runs: int) -> Cost:
    cost = summary(measure([str(each) for each in (COMMAND, *arguments)]) for _ in range(runs))
    click.echo(f"| {what} | {cost.seconds:.2f} s | {cost.megabytes:.0f} MB |")
    return cost


def report_check(path: Path, count: int, runs: int) -> Cost:
    size = write_nodes(path, count).stat().st_size / 1e6
    what = f"`check`, {count:,} nodes ({size:.0f} MB of {path.suffix[1:].upper()})"
    return report(what, ["check", MANIFESTS, "--nodes", path], runs)


def with_empty_pools(folder: Path) -> Path:
    """A copy of the manifests whose cluster declares more pools. No node is in one, so no search can stop early."""
    facts = shutil.copytree(MANIFESTS, folder / MANIFESTS.name) / "cluster.facts"
    document = json.loads(facts.read_text())
    labels = {"node.kubernetes.io/instance-type": "m6i.4xlarge"}
    pools = ({"name": f"idle-{each}", "labels": labels | {"team": f"team-{each}"}} for each in range(EMPTY_POOLS))
    facts.write_text(json.dumps(document | {"node_pools": [*document["node_pools"], *pools]}))
    return facts.parent


def report_pools(path: Path, count: int, runs: int) -> Cost:
    return report(f"`check`, {count} Karpenter pools", ["check", MANIFESTS, "--nodes", write_pools(path, count)], runs)


@click.command()
@click.option("--runs", default=5, show_default=True, help="For each median.")
def main(runs: int) -> None:
    click.echo("| Command | Time | Memory |\n|---|---:|---:|")
    report("`--help`", ["--help"], runs)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (report_check(Path(folder, "nodes.json"), count, runs) for count in (NODES // 10, NODES))
        arguments: list[str | Path] = ["check", with_empty_pools(Path(folder)), "--nodes", Path(folder, "nodes.json")]
        report(f"The same, with {EMPTY_POOLS} more pools that have no node", arguments, runs)
        report_check(Path(folder, "nodes.yaml"), NODES // 10, runs)
        pools = Path(folder, "pools.yaml")
        few, many = (report_pools(pools, count, runs) for count in (DECLARED_POOLS // 10, DECLARED_POOLS))
    click.echo(f"\nTen times the nodes take {large.seconds / small.seconds:.1f} times as long.")
    click.echo(f"Ten times the pools take {many.seconds / few.seconds:.1f} times as long. The limit is 12.")


if __name__ == "__main__":
    main()
