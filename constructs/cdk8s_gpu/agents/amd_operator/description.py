"""The facts of AMD's operator and KMM, and the DaemonSets that a DeviceConfig gives."""

from collections.abc import Iterator

from cdk8s_gpu.agents.amd_exporter.description import EXPORTER, PORT
from cdk8s_gpu.agents.amd_plugin.description import LABELLER, PLUGIN
from cdk8s_gpu.analysis.descriptions import Job, Right
from cdk8s_gpu.analysis.inventory import CustomResource, Description, Object, Program, Workload
from cdk8s_gpu.analysis.shapes import shape_of_view
from cdk8s_gpu.analysis.views import Container, Toleration
from cdk8s_gpu.model import Json, Version, tag_of

RELEASE: Version = (1, 5, 1)
VERSION = tag_of(RELEASE)
REPOSITORY = "docker.io/rocm/gpu-operator"
KMM_IMAGES = "docker.io/rocm/kernel-module-management"
BUILD_IMAGE = "gcr.io/kaniko-project/executor:v1.23.2"
PROXY_IMAGE = "quay.io/brancz/kube-rbac-proxy:v0.18.1"

WATCH_NODES = Right("", "nodes", "get list watch patch", spare="patch")
MAKE_OPERANDS = Right("apps", "daemonsets daemonsets/status", "get list watch create delete patch")
"""No release of the operator makes a plugin without these two rights. rights.py has the others."""

_OPERANDS = (
    (PLUGIN, "device-plugin", "enableDevicePlugin", "devicePluginTolerations", "devicePluginImage"),
    (LABELLER, "node-labeller", "enableNodeLabeller", "nodeLabellerTolerations", "nodeLabellerImage"),
)


def _operands(config: Object) -> Iterator[Workload]:
    """Yields the DaemonSets that the operator will make for a DeviceConfig."""
    settings = config.spec.get("devicePlugin", {})
    for program, suffix, switch, tolerations, image in _OPERANDS:
        if "devicePlugin" in config.spec and settings.get(switch, True):
            pod = {"nodeSelector": config.spec.get("selector", {}), "tolerations": settings.get(tolerations, [])}
            yield _operand(config, pod, program, suffix, "devicePlugin", settings.get(image))
    exporter = config.spec.get("metricsExporter", {})
    if exporter.get("enable"):
        selector = exporter.get("selector", config.spec.get("selector", {}))
        pod = {"nodeSelector": selector, "tolerations": exporter.get("tolerations", [])}
        if exporter.get("hostNetwork"):
            pod |= {"hostNetwork": True, "containers": [{"ports": [{"containerPort": exporter.get("port", PORT)}]}]}
        yield _operand(config, pod, EXPORTER, "metrics-exporter", "metricsExporter", exporter.get("image"))


def _operand(config: Object, pod: Json, program: Program, suffix: str, section: str, image: object) -> Workload:
    operand = Workload(config, {"spec": pod}, program, f"{config.name}-{suffix}", f"spec.{section}")
    if isinstance(image, str):
        operand.agent_container = {"image": image}
    return operand


def _controller(title: str, prop: str, argument: str, repository: str) -> Program:
    def recognises(container: Container) -> bool:  # KMM's webhook server reads its controller's config too.
        args = container.get("args", ())
        return argument in args and (prop == "kmm_webhook" or "--enable-module" not in args)

    is_manager = prop == "controller"
    needed = (WATCH_NODES, MAKE_OPERANDS) if is_manager else ()
    image_names = ("rocm-gpu-operator", "amd-gpu-operator") if is_manager else (repository.rpartition("/")[2],)
    return Program(
        title=title,
        job=Job.CONTROLLER,
        prop=prop,
        image=f"{repository}:{VERSION}",
        image_names=image_names,
        recognises=recognises,
        rights=lambda *_: needed,
    )


MANAGER = _controller("AMD operator", "controller", "--config=controller_manager_config.yaml", REPOSITORY)
KMM = _controller("KMM controller", "kmm_controller", "--config=controller_config.yaml", f"{KMM_IMAGES}-operator")
KMM_WEBHOOK = _controller("KMM webhook", "kmm_webhook", "--enable-module", f"{KMM_IMAGES}-webhook-server")

_TOLERATIONS = [shape_of_view(Toleration)]
_PLUGIN_FIELDS = {
    "enableDevicePlugin": bool,
    "enableNodeLabeller": bool,
    "devicePluginTolerations": _TOLERATIONS,
    "nodeLabellerTolerations": _TOLERATIONS,
}
_EXPORTER_FIELDS = {
    "enable": bool,
    "hostNetwork": bool,
    "port": int,
    "selector": {str: str},
    "tolerations": _TOLERATIONS,
}
_SPEC = {"selector": {str: str}, "devicePlugin": _PLUGIN_FIELDS, "metricsExporter": _EXPORTER_FIELDS}
AGENT = Description(
    programs=(MANAGER, KMM, KMM_WEBHOOK),
    namespace="kube-amd-gpu",
    custom_resources=[
        CustomResource(
            "amd.com",
            "DeviceConfig",
            _SPEC,
            _operands,
            (("spec", "driver", "image"),),
            props={"node_selector": "selector", "extra_tolerations": "extra_tolerations", "name": "name"},
        )
    ],
)
