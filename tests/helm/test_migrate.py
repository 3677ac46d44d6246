"""What `migrate` writes. tests/control_plane/test_helm.py runs its script."""

import ast
import dataclasses
import random
import subprocess
import sys
import typing

import pytest
import yaml

import cdk8s_gpu
from cdk8s_gpu import helm
from cdk8s_gpu.cli.migrate.files import construct_for
from cdk8s_gpu.helm._read import CHARTS
from cdk8s_gpu.model.props import Props
from cdk8s_gpu.suggestions.source import source
from tests.support.checking import config_map, nfd, resource, run
from tests.support.helm import constructs_of, nfd_release, synthesized
from tests.support.rendering import Objects
from tests.support.tools import ROOT, program, upstream

NFD, NVIDIA = "node-feature-discovery", "nvidia-device-plugin"
AWKWARD = (
    'it\'s "quoted" """ \'\'\' $(touch ran) `touch ran` \\n\n# type: x\n\t${HOME} \u00e9\U0001f600 ' + "long " * 40
)
RICH = {
    NVIDIA: {
        "gfd": {"enabled": True},
        "affinity": [],
        "nvidiaDriverRoot": "/opt/gpu",
        "podAnnotations": {"note": AWKWARD},
        "resources": {"limits": {"cpu": 0.5}},
        "config": {"map": {"default": "sharing: {mps: {resources: [{name: nvidia.com/gpu, replicas: 3}]}}"}},
    },
    NFD: {"prometheus": {"enable": True}, "worker": {"config": {"core": {"sleepInterval": "30s"}}}},
    "gcm": {"healthChecks": {"initScript": AWKWARD, "extraChecks": [{"condition": "A", "args": ["a"]}]}},
    "health-monitoring-agent": {"region": "eu-west-1"},
}
RELEASES = {
    "nvidia-device-plugin-0.20.0": (NVIDIA, "0.20.0", RICH[NVIDIA]),
    "node-feature-discovery-0.19.0": (NFD, "0.19.0", {}),
    "hyperpod-health-monitoring-agent": ("health-monitoring-agent", None, {}),
    "dcgm-exporter-4.8.2": ("dcgm-exporter", "4.8.2", {}),
}


def by_hand(values, manifest=None):
    """The YAML of `read_values` with `adopt`."""
    app = cdk8s_gpu.GpuApp()
    cluster = cdk8s_gpu.GpuCluster(app, "prod", kubernetes="1.34", create_namespace=False)
    for index, (construct, props) in enumerate(constructs_of(values)):
        construct(cluster, str(index), helm.adopt(props, manifest) if manifest else props)
    return app.synth_yaml()


@pytest.mark.parametrize("chart", CHARTS)
def test_the_module_renders_the_same_bytes_as_the_values(migrate, read, tmp_path, chart):
    migrate(RICH.get(chart, {}), "--chart", chart)
    (module,) = (tmp_path / "out").iterdir()
    assert synthesized(module).synth_yaml() == by_hand(read(chart, RICH.get(chart, {})))
    assert "helm" not in [node.id for node in ast.walk(ast.parse(module.read_text())) if isinstance(node, ast.Name)]


@pytest.mark.parametrize("output", RELEASES)
def test_with_upstreams_manifest_it_renders_the_same_bytes_as_adopt(migrate, read, tmp_path, output):
    chart, version, values = RELEASES[output]
    manifest = upstream(f"helm-output/{output}.yaml")
    said = migrate(values, "--manifest", manifest).stdout
    ours = synthesized(*tmp_path.glob("out/*.py")).synth_yaml()
    expected = by_hand(read(chart, values, version=version), manifest)
    documents, wanted = ({part.strip() for part in f"\n{text}".split("\n---\n")} for text in (ours, expected))
    copies = [yaml.safe_load(part) for part in documents - wanted]
    assert wanted <= documents
    assert all(f"- {obj['kind']} {obj['metadata']['name']}\n" in said.split("Replaced")[0] for obj in copies)


def test_each_part_of_any_chart_has_a_construct():
    hints = typing.get_type_hints(helm.ChartProps)
    types = [typing.get_args(hints[field.name])[0] for field in dataclasses.fields(helm.ChartProps)]
    for props in (cls for cls in types if issubclass(cls, Props)):
        assert getattr(cdk8s_gpu, construct_for(props.model_construct()))._props_type() is props


def test_what_is_written_passes_mypy_ruff_and_shellcheck(migrate, tmp_path):
    for chart in sorted(CHARTS.keys() - {NFD}):
        migrate(RICH.get(chart, {}), "--chart", chart)
    migrate(RICH[NFD] | {AWKWARD: 1}, "--ignore", AWKWARD, manifest=nfd_release(config_map("own", {"a": AWKWARD})))
    modules, ruff = sorted(tmp_path.glob("out/*.py")), [sys.executable, "-m", "ruff"]
    rules = "B,C4,E,F,I,PIE,PTH,RET,RUF,SIM,UP,W"
    for command in (
        [*ruff, "check", "--isolated", "--no-cache", *modules],
        [*ruff, "check", "--isolated", "--no-cache", "--line-length=120", f"--select={rules}", *modules],
        *([*ruff, "format", "--isolated", "--no-cache", "--diff", f"--line-length={n}", *modules] for n in (88, 120)),
        [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={ROOT / '.mypy_cache'}", *modules],
        [program("shellcheck"), tmp_path / "out/nfd_takeover.sh"],
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_any_text_is_the_same_text_in_python():
    rng = random.Random(8)
    pieces = ['"', "'", '"""', "\\", "\n", "\r", "\0", " ", "$(a)", "{}", "\u2028", "\ud800", "\U0001f600", "x" * 50]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randrange(30)))
        written = source({"key": [text]}, width=88)
        assert ast.literal_eval(written) == {"key": [text]}
        assert max(map(len, written.splitlines())) <= 120


def test_awkward_text_stays_text_in_the_copies_and_in_the_script(migrate, tmp_path):
    account = resource("v1", "ServiceAccount", AWKWARD)
    release = nfd_release(config_map("own", {"a": AWKWARD}), account)
    release[0]["spec"]["template"]["spec"]["serviceAccountName"] = AWKWARD
    migrate({}, manifest=release)
    assert Objects(synthesized(tmp_path / "out/nfd.py").synth_yaml()).one("ConfigMap", "own")["data"] == {"a": AWKWARD}
    definitions = (tmp_path / "out/nfd_takeover.sh").read_text().partition("\nfail() {")[0]
    script = definitions + "\nremove() { printf '%s\\0' \"$1\"; }\nremove_superseded"
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.split("\0") == ["serviceaccount/old", f"serviceaccount/{AWKWARD}", ""]
    assert not (tmp_path / "ran").exists()


def test_a_secret_stays_out_of_the_module_and_what_a_copy_needs_is_not_deleted(migrate, tmp_path):
    updater = nfd("topology-updater", serviceAccountName="old")
    secret = resource("v1", "Secret", "tls", stringData={"key": "hunter2"})
    hook = config_map("hook", {})
    hook["metadata"]["annotations"] = {"helm.sh/hook": "post-delete"}
    said = migrate({}, manifest=nfd_release(updater, secret, hook)).stdout
    assert "renders them:\n- ServiceAccount old\n- Deployment nfd-topology-updater\n\n" in said
    assert "yourself:\n- Secret tls\n" in said
    assert "delete" not in said
    assert [path for path in tmp_path.glob("out/*") if "hunter2" in path.read_text()] == []


def test_the_name_comes_from_a_wrapper_and_unread_values_stop_a_takeover_until_they_are_passed_over(migrate, tmp_path):
    spec = {"chart": {"spec": {"chart": NFD, "version": "0.19.0"}}, "valuesFrom": [{"kind": "Secret", "name": "more"}]}
    wrapper = resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "node-labels", spec=spec)
    assert "could not be read: spec.valuesFrom[0]." in migrate(wrapper, manifest=nfd_release(), status=2).stderr
    assert not (tmp_path / "out").exists()
    migrate(wrapper, "--ignore", "spec.valuesFrom[0]", manifest=nfd_release())
    assert "# - spec.valuesFrom[0]: " in (tmp_path / "out/node_labels.py").read_text()


def test_without_a_manifest_unread_values_are_listed(migrate):
    spec = {"chart": {"spec": {"chart": NFD, "version": "0.19.0"}}, "valuesFrom": [{"kind": "Secret", "name": "more"}]}
    said = migrate(resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "nfd", spec=spec)).stdout
    assert "- spec.valuesFrom[0]: these values are in Secret more" in said


@pytest.mark.parametrize("lost", [["nfd_takeover.sh"], ["nfd.py"], []])
def test_a_rerun_after_a_kill_finishes(migrate, tmp_path, lost):
    migrate({}, manifest=nfd_release())
    whole = {path.name: path.read_bytes() for path in tmp_path.glob("out/*")}
    for name in lost:
        (tmp_path / "out" / name).unlink()
    migrate({}, manifest=nfd_release())
    assert {path.name: path.read_bytes() for path in tmp_path.glob("out/*")} == whole


def test_several_files_follow_one_option_and_the_chart_may_have_its_version(write, tmp_path):
    files = [write("migStrategy: single"), write("migStrategy: mixed"), write("runtimeClassName: nvidia")]
    assert run("migrate", "--values", *files, "--chart", f"{NVIDIA}-0.17.1", "--out", tmp_path).exit_code == 0
    text = (tmp_path / "nvidia_device_plugin.py").read_text()
    assert [word for word in ('"mixed"', 'class_name="nvidia"', ":v0.17.1") if word not in text] == []


def test_nothing_is_overwritten(migrate, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/nfd_takeover.sh").write_text("mine")
    assert "already has nfd_takeover.sh" in migrate({}, manifest=nfd_release(), status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.glob("out/*")] == [("nfd_takeover.sh", "mine")]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({}, [], "do not say which chart they are for. Give --chart"),
        ({NFD: {"enabled": True}}, [], "do not say which chart"),  # The operators' charts have this section too.
        ({}, ["--chart", "nvidia-plugin"], "Did you mean 'nvidia-device-plugin'"),
        ({}, ["--chart", f"{NVIDIA}-0.12.0"], "Upgrade the release with Helm to 0.15 or later first"),
        ({"gdf": 1}, ["--chart", NVIDIA], "To pass it over, give --ignore 'gdf'"),
        ({"healthChecks": {"enabled": False}}, ["--chart", "gcm"], "turn off all of gcm"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(migrate, tmp_path, values, options, message):
    assert message in migrate(values, *options, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_it_starts_no_program_and_opens_no_socket(write, tmp_path):
    guarded = """
import sys
def refuse(event, arguments):
    assert not event.startswith(("socket.", "subprocess.", "os.exec", "os.fork", "os.posix_spawn")), event
sys.addaudithook(refuse)
from cdk8s_gpu.cli import main
main()
"""
    command = [sys.executable, "-c", guarded, "migrate", "--values", write({}), "--manifest", "-", "--out", tmp_path]
    done = subprocess.run(command, input=yaml.safe_dump_all(nfd_release()), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "nfd.py").exists()


@pytest.mark.parametrize("section", [NFD, "labels"], ids=["own-name", "alias"])
def test_a_subchart_gets_its_section_and_what_its_umbrella_sets_is_asked_for(migrate, write, tmp_path, section):
    source = f"---\n# Source: platform/charts/{section}/templates/all.yaml\n"
    manifest = write("".join(source + yaml.safe_dump(obj) for obj in nfd_release()))
    values = yaml.safe_dump({section: {"worker": {"nodeSelector": {"team": "vision"}}}})
    refusal = migrate(f"USER-SUPPLIED VALUES:\n{values}", "--manifest", manifest, status=2).stderr
    assert "could not be read: the larger chart's values.yaml." in refusal
    assert "`helm get values --all`" in refusal
    migrate(f"COMPUTED VALUES:\n{values}", "--manifest", manifest)
    (module,) = (tmp_path / "out").glob("*.py")
    assert '"team": "vision"' in module.read_text()


def test_the_namespace_comes_from_a_wrapper_without_a_manifest_too(migrate, tmp_path):
    spec = {"chart": {"spec": {"chart": NVIDIA, "version": "0.20.0"}}, "targetNamespace": "gpu", "releaseName": "own"}
    migrate(resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "plugin", spec=spec))
    assert 'namespace="gpu"' in (tmp_path / "out/own.py").read_text()
