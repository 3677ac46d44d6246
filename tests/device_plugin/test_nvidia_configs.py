"""NVIDIA's agents start on their node's config, although upstream's config manager first links the default one."""

import os
import subprocess

import pytest

from cdk8s_gpu import DevicePlugin, DevicePluginProps, NvidiaConfig, NvidiaPlugin
from tests.support.checking import findings, the_finding
from tests.support.pod_shell import until
from tests.support.pods import containers, env_of
from tests.support.rendering import render
from tests.support.tools import program

CONFIGS = {"four": NvidiaConfig(time_slicing=4), "eight": NvidiaConfig(time_slicing=8)}
IMAGE = "nvcr.io/nvidia/k8s-device-plugin"

# It acts as v0.20.0 does. The file `label` is the node's label, and its absence an API server that does not answer.
CONFIG_MANAGER = r"""#!/bin/sh
label_file=label
for flag; do
    case $flag in
    --oneshot) ONESHOT=true ;;
    --default-config=*) DEFAULT_CONFIG=${flag#*=} ;;
    --config-file-srcdir=*) CONFIG_FILE_SRCDIR=${flag#*=} ;;
    --node-label=kubernetes.io/os) label_file=os ;;
    esac
done
link() {
    name=${1:-$DEFAULT_CONFIG}
    [ "$FALLBACK_STRATEGIES" = empty ] || name=${name:-default}
    file=${name:+$CONFIG_FILE_SRCDIR/$name}
    [ -e "${file:=/dev/null}" ] || { echo "specified config $name does not exist" >&2; : > "read-$label_file"; exit 1; }
    [ "$(readlink "$CONFIG_FILE_DST")" != "$file" ] || return 0
    ln -sfn "$file" "$CONFIG_FILE_DST"
    [ "$SEND_SIGNAL" = false ] || echo "$name" >> signals
}
link ''
while [ "$ONESHOT" = false ]; do
    if [ -e label ]; then link "$(cat "$label_file")"; : > "read-$label_file"; fi
    /bin/sleep 0.01
done
"""
# A second passes once the label has been read, however slow this machine is.
SLEEP = "#!/bin/sh\nuntil [ -e read-label ]; do /bin/sleep 0.01; done; /bin/sleep 0.01\n"


def rendered(props=None, **settings):
    return render((DevicePlugin, DevicePluginProps(plugin=NvidiaPlugin(configs=CONFIGS, **settings), **props or {})))


class Pod:
    """The pod's volumes in a folder, where its config containers run under `sh`."""

    def __init__(self, folder, objects):
        self.folder, self.processes = folder, []
        self.init, _, self.sidecar = containers(objects.pod())
        files = {"bin/config-manager": CONFIG_MANAGER, "bin/sleep": SLEEP, "os": "linux"}
        for path, name in (("available-configs", "configs"), ("config-script", "config-script")):
            data = objects.one("ConfigMap", f"nvidia-device-plugin-{name}")["data"]
            files |= {f"{path}/{key}": text for key, text in data.items()}
        (folder / "config").mkdir()
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
            (folder / path).chmod(0o755)

    def label(self, value):
        (self.folder / "next").write_text(value)
        (self.folder / "next").replace(self.folder / "label")

    def start(self, container):
        variables = env_of(container) | {"NODE_NAME": "gpu-0", "PATH": f"{self.folder}/bin:/usr/bin:/bin"}
        for name in ("CONFIG_FILE_SRCDIR", "CONFIG_FILE_DST"):
            variables[name] = f"{self.folder}{variables[name]}"
        shell, script = container["command"]
        command = [shell, f"{self.folder}{script}"]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=variables, process_group=0))
        return self.processes[-1]

    def linked(self):
        link = self.folder / "config/config.yaml"
        return link.readlink().name if link.is_symlink() else None

    def signals(self):
        file = self.folder / "signals"
        return file.read_text().split() if file.exists() else []


@pytest.fixture
def make_pod(tmp_path):
    pods = []

    def make(**settings):
        pods.append(Pod(tmp_path, rendered(**settings)))
        return pods[0]

    yield make
    for process in pods[0].processes:
        if process.poll() is None:
            os.killpg(process.pid, 9)
            process.wait()


@pytest.mark.parametrize(
    ("settings", "label", "linked"),
    [
        ({}, "four", "four"),
        ({}, "", "default"),
        ({"default_config": "eight"}, "four", "four"),
        ({"default_config": "eight"}, "", "eight"),
        ({"default_config": False}, "", "null"),
    ],
)
def test_the_agent_starts_on_the_config_that_its_nodes_label_names(make_pod, settings, label, linked):
    pod = make_pod(**settings)
    init = pod.start(pod.init)
    until((pod.folder / "config/wanted").is_symlink)
    assert (init.poll(), pod.linked()) == (None, None), "the node has not been read yet"
    pod.label(label)
    assert (init.wait(30), pod.linked()) == (0, linked)


def test_a_label_that_names_no_config_keeps_a_new_pod_from_starting(make_pod):
    pod = make_pod()
    pod.label("nine")
    assert (pod.start(pod.init).wait(30), pod.linked()) == (1, None)


def test_the_sidecar_signals_once_for_each_change_of_the_label_and_never_at_its_start(make_pod):
    pod = make_pod()
    pod.label("four")
    assert pod.start(pod.init).wait(30) == 0
    (pod.folder / "read-label").unlink()
    sidecar = pod.start(pod.sidecar)
    until((pod.folder / "read-label").exists)
    for label, name in (("eight", "eight"), ("", "default")):
        pod.label(label)
        until(lambda name=name: name in pod.signals())
    assert (pod.signals(), pod.linked()) == (["eight", "default"], "default")
    sidecar.terminate()
    assert sidecar.wait(30) == 0


def test_the_script_passes_shellcheck():
    (text,) = rendered().one("ConfigMap", "nvidia-device-plugin-config-script")["data"].values()
    result = subprocess.run([program("shellcheck"), "-"], input=text, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout


def test_a_release_that_waits_for_the_label_itself_runs_as_upstream_has_it():
    pod = rendered({"image": f"{IMAGE}:v0.17.4"}).pod()
    assert pod["initContainers"][0]["command"] == pod["containers"][1]["command"] == ["config-manager"]


@pytest.mark.parametrize(
    ("tag", "words"), [("v0.18.0", ""), ("v0.18.1", "can hang"), ("v0.18.2", "default"), ("v0.20.0", "default")]
)
def test_anyones_bare_config_manager_of_a_faulty_release_is_reported(tag, words):
    objects = rendered({"image": f"{IMAGE}:{tag}"})
    if words == "default":
        assert findings("agent-version", objects) == []
    objects.pod()["containers"][1]["command"] = ["config-manager"]
    assert [words in found.problem for found in findings("agent-version", objects)] == ([True] if words else [])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("flags: {renameByDefault: true}", "Move it to sharing.timeSlicing.renameByDefault or"),
        ("migStrategy: single", "Move it to flags.migStrategy."),
        ("flags: {plugin: {deviceListStrategie: envvar}}", "Did you mean 'flags.plugin.deviceListStrategy'"),
    ],
)
def test_a_key_that_the_plugin_ignores_is_reported(text, remedy):
    objects = rendered()
    objects.one("ConfigMap", "nvidia-device-plugin-configs")["data"]["four"] = text
    found = the_finding("agent-config", objects)
    assert (found.severity, remedy in found.remedy) == ("warning", True), found.remedy
