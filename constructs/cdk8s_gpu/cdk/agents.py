"""The public constructs. Each names its props and the objects that it exposes, and `agents/` renders them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cdk8s

from cdk8s_gpu.cdk.base import AgentConstruct

if TYPE_CHECKING:
    import cdk8s_plus_27 as kplus

    from cdk8s_gpu.agents.amd_operator.props import AmdGpuOperatorProps
    from cdk8s_gpu.agents.choices import DevicePluginProps, GpuHealthProps, MetricsExporterProps
    from cdk8s_gpu.agents.dra_driver.props import DraDriverProps
    from cdk8s_gpu.agents.nfd.props import FeatureDiscoveryProps
    from cdk8s_gpu.agents.node_agent.props import NodeAgentProps
    from cdk8s_gpu.agents.node_gate.props import NodeGateProps
    from cdk8s_gpu.agents.nvidia_operator.props import NvidiaGpuOperatorProps


class FeatureDiscovery(AgentConstruct["FeatureDiscoveryProps"]):
    """Node Feature Discovery, with rules that label NVIDIA and AMD nodes. The hooks act on the worker."""

    master: cdk8s.ApiObject
    worker: cdk8s.ApiObject
    gc: cdk8s.ApiObject | None = None
    rule: cdk8s.ApiObject | None = None
    service_account: kplus.ServiceAccount
    """The worker's account."""

    _props_name = "FeatureDiscoveryProps"


class DevicePlugin(AgentConstruct["DevicePluginProps"]):
    """One vendor's device plugin on that vendor's nodes, with the companions that its settings need."""

    daemon_set: cdk8s.ApiObject
    service_account: kplus.ServiceAccount | None
    """`None` where the plugin needs no account."""
    gpu_feature_discovery: cdk8s.ApiObject | None = None
    mps_control_daemon: cdk8s.ApiObject | None = None
    node_labeller: cdk8s.ApiObject | None = None

    _props_name = "DevicePluginProps"


class DraDriver(AgentConstruct["DraDriverProps"]):
    """NVIDIA's driver for Dynamic Resource Allocation, with its DeviceClasses. The hooks act on the kubelet plugin."""

    daemon_set: cdk8s.ApiObject
    service_account: kplus.ServiceAccount
    """The kubelet plugin's account."""
    controller: cdk8s.ApiObject | None = None
    """`None` without ComputeDomains."""

    _props_name = "DraDriverProps"


class GpuHealthDaemonSet(AgentConstruct["GpuHealthProps"]):
    """A health agent on each accelerator node, with its RBAC and config. It reports faults as node conditions."""

    daemon_set: cdk8s.ApiObject
    service_account: kplus.ServiceAccount

    _props_name = "GpuHealthProps"


class NodeGate(AgentConstruct["NodeGateProps"]):
    """The Node Readiness Controller, with rules that keep new pods off GPU nodes that are new or faulty.

    The cluster's agents tolerate its taints. The hooks act on the controller.
    """

    controller: cdk8s.ApiObject | None = None
    """`None` with `controller=False`."""
    service_account: kplus.ServiceAccount | None
    rules: tuple[cdk8s.ApiObject, ...] = ()

    _props_name = "NodeGateProps"


class MetricsExporter(AgentConstruct["MetricsExporterProps"]):
    """One vendor's Prometheus exporter on that vendor's nodes. Each series names the workload that holds the GPU."""

    daemon_set: cdk8s.ApiObject
    service_account: kplus.ServiceAccount

    _props_name = "MetricsExporterProps"


class NvidiaGpuOperator(AgentConstruct["NvidiaGpuOperatorProps"]):
    """NVIDIA's GPU Operator and its ClusterPolicy. It needs FeatureDiscovery's labels.

    The cluster's agents that use a GPU follow its driver and runtime class.
    The hooks act on the operator's own Deployment.
    """

    controller: cdk8s.ApiObject
    cluster_policy: cdk8s.ApiObject
    nvidia_drivers: tuple[cdk8s.ApiObject, ...] = ()
    service_account: kplus.ServiceAccount

    _props_name = "NvidiaGpuOperatorProps"


class AmdGpuOperator(AgentConstruct["AmdGpuOperatorProps"]):
    """AMD's GPU operator, v1.5.1. It needs FeatureDiscovery's labels. The hooks act on the controller manager."""

    controller: cdk8s.ApiObject
    kmm_controller: cdk8s.ApiObject | None = None
    kmm_webhook: cdk8s.ApiObject | None = None
    device_configs: tuple[cdk8s.ApiObject, ...] = ()
    service_account: kplus.ServiceAccount
    """The controller manager's account."""

    _props_name = "AmdGpuOperatorProps"


class NodeAgent(AgentConstruct["NodeAgentProps"]):
    """A DaemonSet of your own, which is placed, admitted and checked as the library's agents are."""

    daemon_set: cdk8s.ApiObject
    service_account: kplus.ServiceAccount

    _props_name = "NodeAgentProps"
