"""Leaving Helm by the guide's own commands and `migrate`'s script, with real Helm and a real control plane."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.checking import nvidia, resource, run
from tests.support.helm import Shell, guide, pods_become_ready, synthesized
from tests.support.tools import upstream

CHART = Path(__file__).with_name("helm_chart")
HTTP_PROBE = {"httpGet": {"path": "/metrics", "port": 8081}, "timeoutSeconds": 2}
HTTP_PROBES = {"master": {"livenessProbe": HTTP_PROBE, "readinessProbe": HTTP_PROBE}}
GPU_LABELS = {"feature.node.kubernetes.io/pci-10de.present": "true"}
NAMESPACED = "daemonsets,deployments,configmaps,serviceaccounts,roles,rolebindings,services"


@pytest.fixture(scope="module")
def plane(control_plane):
    control_plane.add_node("cpu")
    control_plane.add_node("gpu", labels=GPU_LABELS)
    with pods_become_ready(control_plane):
        yield control_plane


class Project:
    """A project's folder, and the releases in one namespace."""

    def __init__(self, plane, folder, namespace):
        self.plane, self.folder, self.namespace = plane, folder, namespace
        self.shell = Shell(plane, folder, CONTEXT="test", NAMESPACE=namespace, TIMEOUT="90s")
        plane.kubectl("create", "namespace", namespace)

    def install(self, name, chart, values=None):
        (self.folder / "given.yaml").write_text(yaml.safe_dump(values or {}))
        self.shell.env |= {"RELEASE": name, "CHART": str(chart)}
        self.shell('helm install "$RELEASE" "$CHART" -n "$NAMESPACE" -f given.yaml')
        self.installed, self.crds, self.before = self.workloads(), self.definitions(), self.names()

    def migrate(self, *options):
        """Steps 1 to 3 for the latest release. Returns what the command said."""
        self.shell('helm get manifest "$RELEASE" -n "$NAMESPACE" > manifest.yaml')
        files = ("--values", self.folder / "given.yaml", "--manifest", self.folder / "manifest.yaml")
        result = run("migrate", *files, "--out", self.folder / "releases", *options)
        assert result.exit_code == 0, result.output
        synthesized(*self.folder.glob("releases/*.py"), outdir=str(self.folder / "dist")).synth()
        return result.stdout

    def take_over(self, check=True):
        return self.shell('sh releases/*.sh take-over "$CONTEXT" dist/prod', check)

    def roll_back(self):
        self.shell('sh releases/*.sh roll-back "$CONTEXT"')
        self.assert_helms()

    def listed(self, kinds):
        return json.loads(self.plane.kubectl("get", kinds, "-n", self.namespace, "-o", "json").stdout)["items"]

    def get(self, kinds):
        return {obj["metadata"]["name"]: obj for obj in self.listed(kinds)}

    def names(self):
        objects = self.listed(f"{NAMESPACED},clusterroles,clusterrolebindings")
        names = {f"{obj['kind']} {obj['metadata']['name']}" for obj in objects}
        return names - {"ServiceAccount default", "ConfigMap kube-root-ca.crt"}

    def definitions(self):
        return {name: (obj["metadata"]["uid"], obj["spec"]) for name, obj in self.get("crds").items()}

    def workloads(self):
        return self.get("daemonsets,deployments")

    def releases(self):
        return self.shell('helm list -q -n "$NAMESPACE"').stdout.split()

    def ours(self):
        """Our workloads with the server's defaults: what it would store if Helm had never been there."""
        found = {}
        for file in (*self.folder.glob("dist/*/*/daemonset_*"), *self.folder.glob("dist/*/*/deployment_*")):
            body = yaml.safe_load(file.read_text())
            name, body["metadata"]["name"] = body["metadata"]["name"], "fresh"
            created = self.plane.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", input=json.dumps(body))
            found[name] = json.loads(created.stdout)
        return found

    def assert_ours(self):
        live = self.workloads()
        assert fields(live, "metadata", "uid") == fields(self.installed, "metadata", "uid")
        assert fields(live, "spec") == fields(self.ours(), "spec")
        assert fields(live, "spec", "template") != fields(self.installed, "spec", "template")
        assert "ConfigMap hook-ran" not in self.names()

    def assert_helm_is_gone(self):
        self.assert_ours()
        assert self.releases() == []
        assert self.shell("kubectl diff -R -f dist/prod").stdout == ""
        assert "meta.helm.sh/" not in self.shell("kubectl get -R -f dist/prod -o yaml").stdout
        assert self.definitions() == self.crds

    def assert_helms(self):
        live = self.workloads()
        assert fields(live, "metadata", "uid") == fields(self.installed, "metadata", "uid")
        assert fields(live, "spec") == fields(self.installed, "spec")
        assert self.names() == self.before


def fields(objects, *path):
    for key in path:
        objects = {name: obj[key] for name, obj in objects.items()}
    return objects


def write_chart(folder, name, templates, dependencies=()):
    (folder / "templates").mkdir(parents=True)
    about = {"apiVersion": "v2", "name": name, "version": "0.20.0", "dependencies": list(dependencies)}
    (folder / "Chart.yaml").write_text(yaml.safe_dump(about))
    for file, text in templates.items():
        (folder / "templates" / file).write_text(text)
    return folder


def plugin_chart(folder, **labels):
    plugin = nvidia(nodeSelector=GPU_LABELS)
    plugin["metadata"] |= {"namespace": "{{ .Release.Namespace }}"}
    plugin["metadata"]["labels"] = {"app.kubernetes.io/instance": "plugin", **labels}
    return write_chart(folder / "chart", "nvidia-device-plugin", {"plugin.yaml": yaml.safe_dump(plugin)})


def test_two_releases_are_taken_over_in_six_commands_and_rolled_back(plane, tmp_path):
    project = Project(plane, tmp_path, "gpu")
    project.install("plugin", plugin_chart(tmp_path))
    project.install("nfd", CHART, HTTP_PROBES | {"topologyUpdater": {"enable": True}})
    uids = {(obj["kind"], obj["metadata"]["name"]): obj["metadata"]["uid"] for obj in project.listed(NAMESPACED)}
    (tmp_path / "main.py").write_text(guide("2. Add the modules to your app", "python")[0])
    steps = ("1. Write a module for each release", "3. Synthesize and review", "4. Take over")
    commands = "".join(guide(step)[0] for step in steps).replace("\\\n", "").splitlines()
    assert len(commands) == 6
    said = [project.shell(command).stdout for command in commands][-2]
    # This NFD's old workers take their nodes' features with them, which the master must not see.
    assert said.index("nfd-master scaled") < said.index("nfd-worker replaced") < said.index("nfd-master replaced")

    project.assert_helm_is_gone()
    assert project.before - project.names() == {"ServiceAccount nfd", "ClusterRoleBinding nfd"}
    for obj in project.listed(NAMESPACED):
        assert uids.get((obj["kind"], obj["metadata"]["name"])) in (None, obj["metadata"]["uid"])
    assert len(list(tmp_path.glob("dist/prod/*/*topology-updater.yaml"))) == 4
    live = project.workloads()
    assert live["nfd-topology-updater"]["spec"] == project.installed["nfd-topology-updater"]["spec"]
    probe = live["nfd-master"]["spec"]["template"]["spec"]["containers"][0]["livenessProbe"]
    assert (probe["httpGet"]["path"], probe["timeoutSeconds"], "grpc" in probe) == ("/metrics", 2, False)
    records = sorted(path.name for path in tmp_path.glob("releases/.helm-records/*/*/secrets/*"))
    assert records == ["sh.helm.release.v1.nfd.v1.yaml", "sh.helm.release.v1.plugin.v1.yaml"]
    seen_by_git = project.shell("git init -q && git ls-files --others --exclude-standard releases").stdout
    assert "nfd.py" in seen_by_git
    assert ".helm-records" not in seen_by_git

    project.shell(commands[-1])  # A second run must not lose the record.
    project.shell(guide("The way back")[0] * 2)
    project.assert_helms()
    assert project.releases() == ["nfd", "plugin"]
    project.shell('helm upgrade nfd "$CHART" -n gpu --reuse-values --set master.annotations.after=return')
    assert project.workloads()["nfd-master"]["spec"]["template"]["metadata"]["annotations"] == {"after": "return"}


def test_the_script_stops_at_each_obstacle_and_goes_on_once_that_is_gone(plane, tmp_path):
    project = Project(plane, tmp_path, "halting")
    flux = {"helm.toolkit.fluxcd.io/name": "plugin", "helm.toolkit.fluxcd.io/namespace": "halting"}
    values = {"priorityClassName": "gpu", "updateStrategy": {"type": "OnDelete"}, "affinity": None}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "helm.toolkit.fluxcd.io",
        "names": {"kind": "HelmRelease", "plural": "helmreleases"},
        "scope": "Namespaced",
        "versions": [{"name": "v2", "served": True, "storage": True, "schema": schema}],
    }
    crd = resource(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"helmreleases.{spec['group']}", "", spec=spec
    )
    plane.kubectl("apply", "-f", "-", input=json.dumps(crd))
    plane.kubectl("wait", "--for=condition=Established", "crds", "--all")
    project.install("plugin", plugin_chart(tmp_path, **flux), values | {"nodeSelector": GPU_LABELS})
    project.migrate()

    def suspend(suspended):
        release = resource(f"{spec['group']}/v2", "HelmRelease", "plugin", "halting", spec={"suspend": suspended})
        plane.kubectl("apply", "-f", "-", input=json.dumps(release))

    def stops_with(message):
        done = project.take_over(check=False)
        assert (done.returncode, message in done.stderr, project.releases()) == (1, True, ["plugin"]), done.stderr

    suspend(False)
    stops_with("Commit spec.suspend: true")
    suspend(True)
    stops_with("priorityclass/gpu is missing")
    project.assert_helms()
    plane.kubectl("create", "priorityclass", "gpu", "--value=1000")
    stops_with("Delete its old pods")
    project.roll_back()
    stops_with("Delete its old pods")
    project.shell('kubectl delete pods --all -n "$NAMESPACE"')
    project.shell('kubectl wait daemonset/plugin -n "$NAMESPACE" --for=jsonpath={.status.updatedNumberScheduled}=1')
    project.take_over()
    project.assert_helm_is_gone()


def test_the_short_cuts_that_the_guide_forbids_do_fail(plane, tmp_path):
    project = Project(plane, tmp_path, "hasty")
    project.install("hasty", CHART, HTTP_PROBES)
    project.migrate()
    for flags in ("", "--server-side --force-conflicts"):
        refused = project.shell(f"kubectl apply {flags} -f dist/prod/1-agents/deployment_*-master.yaml", check=False)
        assert "may not specify more than 1 handler type" in refused.stderr
        project.shell(f"kubectl apply {flags} -f dist/prod/1-agents/deployment_*-gc.yaml")
        assert "SET_BY_HELM" in json.dumps(project.workloads()["hasty-gc"]["spec"])
    project.shell('helm uninstall "$RELEASE" -n "$NAMESPACE"')
    assert "ConfigMap hook-ran" in project.names()
    assert project.workloads() == {}


def test_a_subchart_is_left_while_its_release_stays(plane, tmp_path):
    name = "node-feature-discovery"
    shutil.copytree(CHART, tmp_path / "larger/charts" / name)
    dependency = {"name": name, "version": "0.15.4", "condition": f"{name}.enabled"}
    other = {"other.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"}
    project = Project(plane, tmp_path, "larger")
    project.install("larger", write_chart(tmp_path / "larger", "larger", other, [dependency]), {"other": {"a": 1}})
    project.shell('helm get values "$RELEASE" -n "$NAMESPACE" --all > given.yaml')
    assert "other" not in project.migrate().replace("other names", "")
    project.take_over()
    project.shell.env["SUBCHART"] = name
    project.shell(guide("A chart inside a larger release")[0])

    project.assert_ours()
    assert project.before - project.names() == {"ServiceAccount larger", "ClusterRoleBinding larger"}
    assert "DaemonSet" not in project.shell('helm get manifest "$RELEASE" -n "$NAMESPACE"').stdout


@pytest.mark.parametrize(
    ("output", "chart", "release", "namespace", "values"),
    [
        (
            "nvidia-device-plugin-0.20.0",
            "nvidia-device-plugin",
            "nvdp",
            "nvidia-device-plugin",
            {"gfd": {"enabled": True}},
        ),
        ("amd-gpu-operator-1.5.1", "gpu-operator-charts", "amd-gpu-operator", "kube-amd-gpu", {}),
    ],
)
def test_upstreams_releases(plane, tmp_path, output, chart, release, namespace, values):
    """Each is a chart made of what upstream's renders, with the small chart's CRD and hook."""
    hook = (CHART / "templates/hook.yaml").read_text()
    folder = write_chart(tmp_path / "chart", chart, {"all.yaml": '{{ .Files.Get "output.yaml" }}', "hook.yaml": hook})
    shutil.copy(upstream(f"helm-output/{output}.yaml"), folder / "output.yaml")
    shutil.copytree(CHART / "crds", folder / "crds")
    for crds in ("cert-manager-v1.21.1", "amd-gpu-operator-v1.5.1") if "amd" in release else ():
        plane.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(upstream(f"crds/{crds}")))
        plane.kubectl("wait", "--for=condition=Established", "crds", "--all")
    project = Project(plane, tmp_path, namespace)
    project.install(release, folder, values)
    said = project.migrate()
    project.take_over()
    project.assert_helm_is_gone()
    announced = {line[2:] for line in said.partition("will delete them:")[2].splitlines() if line.startswith("- ")}
    assert project.before - project.names() == announced != set()
    project.roll_back()


def test_an_old_operator_keeps_its_driver_and_the_usual_deploy_takes_over_its_crds(plane, tmp_path):
    """It comes last, since Helm cannot install NFD's CRD again once the deploy has taken that over."""
    folder = write_chart(tmp_path / "chart", "gpu-operator", {"all.yaml": '{{ .Files.Get "output.yaml" }}'})
    shutil.copy(upstream("helm-output/nvidia-gpu-operator-25.10.1.yaml"), folder / "output.yaml")
    shutil.copytree(upstream("crds/nvidia-gpu-operator-v25.10.1"), folder / "crds")
    shutil.copytree(CHART / "crds", folder / "crds", dirs_exist_ok=True)
    project = Project(plane, tmp_path, "gpu-operator")
    project.install("gpu-operator", folder)
    before = project.get("clusterpolicies")["cluster-policy"]["spec"]
    project.migrate()
    project.take_over()
    project.assert_helm_is_gone()
    after = project.get("clusterpolicies")["cluster-policy"]["spec"]
    assert [name for name in ("driver", "daemonsets", "hostPaths", "toolkit") if after[name] != before[name]] == []

    (module,) = tmp_path.glob("releases/*.py")
    module.write_text(module.read_text().replace("crds=False,", ""))
    synthesized(module, outdir=str(tmp_path / "dist")).synth()
    assert "conflict" in project.shell("kubectl apply --server-side -f dist/prod/0-cluster", check=False).stderr
    project.shell(guide("kubectl", page="gitops")[0])
    assert project.definitions()["clusterpolicies.nvidia.com"] != project.crds["clusterpolicies.nvidia.com"]
    assert project.get("clusterpolicies")["cluster-policy"]["spec"]["driver"] == before["driver"]
