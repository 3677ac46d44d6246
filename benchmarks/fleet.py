"""Renders fleets with this library, and with a `helm template` loop over upstream's charts for the same agents."""

import compileall
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

import cdk8s_gpu
from benchmarks.fleet_clusters import Cluster, clusters
from benchmarks.measure import Cost, measure, summary
from cdk8s_gpu import platforms

_NVIDIA, _HYPERPOD = "nvidia-device-plugin", "health-monitoring-agent"
_ONE_RUN_FROM = 1000
_FLEET, _LEAST_RATIO = 100, 1.5
_MOST_START_UP_SECONDS = 0.3
_START_UP_ROUNDS = 31  # The difference is small beside the spread of single runs.


@click.command()
@click.option(
    "--charts",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help=f"A folder with the charts {_NVIDIA} (which bundles NFD's) and {_HYPERPOD}. Without it, Helm is left out.",
)
@click.option("--sizes", default="1,10,100,1000", show_default=True, help="Numbers of clusters.")
@click.option("--runs", default=3, show_default=True, help=f"For each median. From {_ONE_RUN_FROM} on, Helm runs once.")
def main(charts: Path | None, sizes: str, runs: int) -> None:
    """Prints the times, and whether each target is met. The status is 1 if one is missed.

    Both sides may use every core that this process may. Restrict them with `taskset`.
    """
    compileall.compile_dir(Path(cdk8s_gpu.__file__).parent, quiet=1)  # pip does so when it installs a package.
    cores = len(os.sched_getaffinity(0))
    helm = _find_helm(charts) if charts else ""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        extra = _start_up(out)
        start_up = (
            f"One cluster takes {extra:.2f} s more than the imports, and may take {_MOST_START_UP_SECONDS} s more"
        )
        targets = {start_up: extra <= _MOST_START_UP_SECONDS}
        click.echo(f"\n| Clusters | cdk8s-gpu | Memory | Helm loop | Ratio | Helm, {cores} at once | Ratio | Memory |")
        click.echo("|---:" * 8 + "|")
        for count in map(int, sizes.split(",")):
            ours: list[Cost] = []
            theirs: dict[int, list[Cost]] = {1: [], cores: []}
            for run in range(runs):  # In turns, so that a busy spell hits both.
                ours.append(_fresh(out, [sys.executable, "-m", "benchmarks.fleet_app", str(count), str(out)]))
                for at_once in theirs if charts and (run == 0 or count < _ONE_RUN_FROM) else ():
                    assert charts
                    theirs[at_once].append(_fresh(out, _helm_loop(helm, charts, out, count, at_once)))
            cost = summary(ours)
            cells = [str(count), f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"]
            if charts:
                for other in (summary(theirs[1]), summary(theirs[cores])):
                    cells += [f"{other.seconds:.2f} s", f"{other.seconds / cost.seconds:.1f}"]
                cells.append(f"{other.megabytes:.0f} MB")
                if count == _FLEET:
                    ratio = other.seconds / cost.seconds
                    fleet = f"{count} clusters are {ratio:.2f} times as fast as Helm, and must be {_LEAST_RATIO} times"
                    targets[fleet] = ratio >= _LEAST_RATIO
            click.echo(f"| {' | '.join(cells)} |")
    click.echo()
    for target, met in targets.items():
        click.echo(f"{target}: {'met' if met else 'MISSED'}")
    sys.exit(0 if all(targets.values()) else 1)


def _start_up(out: Path) -> float:
    """Prints the times of short runs. Returns how much longer one cluster takes than importing cdk8s and cdk8s-plus."""
    env = {**os.environ, "CDK8S_OUTDIR": str(out), "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION": "20"}
    commands = (["-c", "import cdk8s, cdk8s_plus_27"], ["-m", "benchmarks.fleet_app", "1", str(out)], ["-m", "apps"])
    rounds = [[_fresh(out, [sys.executable, *each], env) for each in commands] for _ in range(_START_UP_ROUNDS)]
    imports, one_cluster, examples = map(summary, zip(*rounds, strict=True))
    for title, cost in (("The imports alone", imports), ("One cluster", one_cluster), ("Every example", examples)):
        click.echo(f"{title}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")
    return one_cluster.seconds - imports.seconds


def _fresh(out: Path, command: list[str], env: dict[str, str] | None = None) -> Cost:
    """Measures the command with an empty output folder, so that each run writes every file."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    return measure(command, env)


def _find_helm(charts: Path) -> str:
    for name in (_NVIDIA, _HYPERPOD):
        if not (charts / name / "Chart.yaml").exists():
            raise click.UsageError(
                f"{charts} has no chart {name}. docs/contributing/performance.md says where to get it."
            )
    helm = shutil.which("helm", path=".tools/extras/bin") or shutil.which("helm")
    if not helm:
        raise click.UsageError("helm was not found. Run `make tools`.")
    return helm


def _helm_loop(helm: str, charts: Path, out: Path, count: int, at_once: int) -> list[str]:
    lines = [line for each in clusters(count) for line in _helm_commands(helm, charts, out, each)]
    scripts = [out.with_name(f"loop-{worker}.sh") for worker in range(at_once)]
    for worker, script in enumerate(scripts):
        share = [line for index, line in enumerate(lines) if (index + index // 2) % at_once == worker]
        script.write_text("\n".join(["set -e", *share, ""]))
    start = 'for each do sh "$each" & pids="$pids $!"; done; for pid in $pids; do wait "$pid" || exit; done'
    return ["sh", "-c", start, "sh", *map(str, scripts)]


def _helm_commands(helm: str, charts: Path, out: Path, cluster: Cluster) -> list[str]:
    """Returns two calls that write two files, which is the least that Helm needs for a cluster."""
    runtime_class = getattr(platforms, cluster.platform).runtime_class
    shared = f"[{{name: nvidia.com/gpu, replicas: {cluster.time_slices}}}]"
    config = f"{{version: v1, sharing: {{timeSlicing: {{resources: {shared}}}}}}}"
    plugin = ["--set=gfd.enabled=true", f"--set-literal=config.map.default={config}", "--include-crds"]
    plugin += [f"--set=runtimeClassName={runtime_class}"] if runtime_class else []
    common = [f"--namespace={cluster.namespace}", "--kube-version=1.34.0", "--no-hooks", f"--kubeconfig={os.devnull}"]
    return [
        shlex.join([helm, "template", "gpu", str(charts / chart), *common, *values])
        + f" > {shlex.quote(str(out / f'{cluster.name}-{chart}.yaml'))}"
        for chart, values in ((_NVIDIA, plugin), (_HYPERPOD, [f"--set=region={cluster.region}"]))
    ]


if __name__ == "__main__":
    main()
