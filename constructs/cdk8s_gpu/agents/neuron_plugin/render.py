"""Renders AWS's device plugin for Trainium and Inferentia."""

from collections.abc import Iterator

from cdk8s_gpu.agents.choices import DevicePluginProps
from cdk8s_gpu.agents.neuron_plugin.description import INSTANCE_TYPES, PLUGIN, RIGHTS
from cdk8s_gpu.agents.neuron_plugin.props import NeuronPlugin
from cdk8s_gpu.model.hardware import INSTANCE_TYPE
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, builders, label_in, require_any
from cdk8s_gpu.render.plugins import SOCKET_DIR, declared_nodes, instance_types_of, plugin_tolerations, refuse_driver

_NAME = "neuron-device-plugin"


def render(target: Target, props: DevicePluginProps, plugin: NeuronPlugin) -> Iterator[WorkloadDefaults]:
    refuse_driver(props, "NeuronPlugin")
    name = pick(props.name, _NAME)
    declared = instance_types_of(declared_nodes(target, props, "neuron"))
    types = [*pick(plugin.instance_types, [*INSTANCE_TYPES, *declared]), *plugin.extra_instance_types]
    node_name = builders.field_env(NODE_NAME="spec.nodeName")
    container = {
        "name": _NAME,
        "image": PLUGIN.image,
        # Nothing is mounted at that path. Upstream sets it all the same, and what the image does without it is unknown.
        "env": [*builders.env(KUBECONFIG="/etc/kubernetes/kubelet.conf"), *node_name],
        "resources": builders.resources("50m", "64Mi", "512Mi"),
        "securityContext": builders.unprivileged(),
        "volumeMounts": [
            builders.mount("device-plugin", SOCKET_DIR),
            builders.mount("infa-map", "/run"),
            builders.mount("aws-config", "/opt/aws", read_only=True),
        ],
    }
    sockets = builders.host_volume("device-plugin", target.platform.device_plugin_dir)
    pod = {
        "affinity": require_any([label_in(INSTANCE_TYPE, types), *target.vendor_terms("neuron")]),
        "tolerations": plugin_tolerations(target, "neuron"),
        "volumes": [sockets, builders.host_volume("infa-map", "/run"), builders.host_volume("aws-config", "/opt/aws")],
    }
    account = Account.granting(name, RIGHTS)
    yield WorkloadDefaults(name=name, props=props, container=container, pod=pod, account=account, one_per_node=True)
