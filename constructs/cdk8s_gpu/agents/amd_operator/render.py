"""Renders AMD's operator: its three Deployments, the objects that lead to KMM's webhook, and its CRDs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from cdk8s_gpu.agents.amd_operator.description import BUILD_IMAGE, KMM, KMM_IMAGES, KMM_WEBHOOK, MANAGER, VERSION
from cdk8s_gpu.agents.amd_operator.device_config import device_class, device_configs, exporter_monitoring
from cdk8s_gpu.agents.amd_operator.props import AmdGpuOperatorProps, DeviceConfig, has_kmm
from cdk8s_gpu.agents.amd_operator.rights import controller_account, kmm_account, operand_accounts
from cdk8s_gpu.analysis.inventory import dig
from cdk8s_gpu.model import ConfigError, Json, shown
from cdk8s_gpu.model.props import pick
from cdk8s_gpu.output.yaml_text import to_yaml
from cdk8s_gpu.render import Account, Target, WorkloadDefaults, WorkloadProps, admission, builders
from cdk8s_gpu.render.builders import resource
from cdk8s_gpu.render.crds import definitions
from cdk8s_gpu.render.objects import Part, Rendered, account_objects, of_cluster
from cdk8s_gpu.render.patch import apply_patch
from cdk8s_gpu.render.rbac import role
from cdk8s_gpu.render.target import prefer_control_plane

_CRDS = ["deviceconfigs.amd.com", "remediationworkflowstatuses.amd.com"]
_KMM_CRDS = [f"{plural}.kmm.sigs.x-k8s.io" for plural in ("modules", "nodemodulesconfigs", "preflightvalidations")]

_CERTIFICATE_SECRET = "kmm-operator-webhook-server-cert"

_OWN_NAMESPACE = builders.field_env(OPERATOR_NAMESPACE="metadata.namespace")
CONTROLLER_CONFIG = {
    "healthProbeBindAddress": ":8081",
    "metricsBindAddress": "127.0.0.1:8080",
    "leaderElection": {"enabled": True, "resourceID": "gpu.amd.com"},
}
KMM_CONFIG = {
    "healthProbeBindAddress": ":8081",
    "webhookPort": 9443,
    "leaderElection": {"enabled": True, "resourceID": "kmm.sigs.x-k8s.io"},
    "metrics": {"enableAuthnAuthz": True, "bindAddress": "0.0.0.0:8443", "secureServing": True},
    "worker": {"runAsUser": 0, "seLinuxType": "spc_t", "firmwareHostPath": "/var/lib/firmware"},
}

_INJECT_CA = "cert-manager.io/inject-ca-from"


def render(target: Target, props: AmdGpuOperatorProps, _: object) -> Iterator[Part]:
    if target.has_twin:
        raise ConfigError("the cluster already has this operator. Keep one, and give it several DeviceConfigs.")
    if target.cluster.version and target.cluster.version < (1, 29):
        target.warn(
            f"AMD supports this operator from Kubernetes 1.29, and the cluster has {target.cluster.kubernetes}. "
            "Upgrade, or use DevicePlugin with AmdPlugin."
        )
    endpoints = _KmmEndpoints(f"{props.name}-kmm", target.namespace, props.cluster_domain)
    kmm = has_kmm(props)
    crds = definitions(props.crds, __package__, _CRDS + _KMM_CRDS if kmm else _CRDS)
    yield from of_cluster(map(endpoints.with_conversion_webhook, crds))
    yield _controller(target, props)
    if kmm and props.kmm_controller and props.kmm_webhook:
        yield from endpoints.with_objects(*_kmm_deployments(target, props, props.kmm_controller, props.kmm_webhook))

    # The pods that the operator creates are privileged, and of a critical priority class.
    for account in operand_accounts():
        yield from account_objects(target, account, node_agent=True)
    yield from of_cluster(admission.priority_quota(target))
    configs = [props.device_config] if isinstance(props.device_config, DeviceConfig) else props.device_config or []
    manifests = device_configs(target, configs, kmm)
    yield from (Rendered(manifest, "device_configs") for manifest in manifests)
    yield from of_cluster(device_class(target, manifests))
    yield from map(Rendered, exporter_monitoring(target, props.monitoring, manifests))


class _ConfigFile:
    """A controller's config file. Probes, container ports and Services follow the ports in it."""

    def __init__(self, file: str, defaults: Json, changes: Any, prop: str) -> None:
        self.file, self._prop = file, prop
        self.settings = apply_patch(defaults, changes or {}, prop)

    def port(self, path: str) -> int:
        value = dig(self.settings, *path.split("."))
        if path.endswith("Address"):
            found = re.fullmatch(r".*:([0-9]+)", value) if isinstance(value, str) else None
            port, wanted = found and int(found[1]), "an address with a port, such as ':8081'"
        else:
            port, wanted = value, "a port from 1 to 65535"
        if type(port) is not int or not 0 < port < 65536:
            raise ConfigError(f"{self._prop}.{path}: got {shown(value)}. Give {wanted}.")
        return port


def _controller(target: Target, props: AmdGpuOperatorProps) -> WorkloadDefaults:
    name = pick(props.controller.name, f"{props.name}-controller-manager")
    container = {
        "name": "manager",
        "image": MANAGER.image,
        "env": [
            *_OWN_NAMESPACE,
            *builders.env(KUBERNETES_CLUSTER_DOMAIN=props.cluster_domain, SIM_ENABLE="false"),
            *builders.env(KMM_WATCH_ENABLED=str(has_kmm(props)).lower()),
        ],
        "resources": builders.resources("100m", "256Mi", "1Gi", "1"),
    }
    config = _ConfigFile(
        "controller_manager_config.yaml", CONTROLLER_CONFIG, props.controller_config, "controller_config"
    )
    return _deployment(target, name, props.controller, container, controller_account(name), config)


def _kmm_deployments(
    target: Target, props: AmdGpuOperatorProps, own: WorkloadProps, webhook: WorkloadProps
) -> tuple[WorkloadDefaults, WorkloadDefaults]:
    """Returns KMM's controller and its webhook server, which share an account and a config file."""
    name = pick(own.name, f"{props.name}-kmm-controller")
    account = kmm_account(name)
    config = _ConfigFile("controller_config.yaml", KMM_CONFIG, props.kmm_config, "kmm_config")
    related = {
        "RELATED_IMAGE_WORKER": f"{KMM_IMAGES}-worker:{VERSION}",
        "RELATED_IMAGE_BUILD": BUILD_IMAGE,
        "RELATED_IMAGE_SIGN": f"{KMM_IMAGES}-signimage:{VERSION}",
    }
    secrets = {}
    if pull_secrets := target.cluster.images.pull_secrets:
        secrets = {f"{variable}_PULL_SECRET": pull_secrets[0] for variable in related}
    domain = builders.env(KUBERNETES_CLUSTER_DOMAIN=props.cluster_domain)
    manager = {
        "name": "manager",
        "image": KMM.image,
        "env": [*_OWN_NAMESPACE, *builders.env(**related, **secrets), *domain],
        "ports": [{"name": "metrics", "containerPort": config.port("metrics.bindAddress"), "protocol": "TCP"}],
        "resources": builders.resources("10m", "64Mi", "384Mi", "500m"),
    }
    server = {
        "name": "webhook-server",
        "image": KMM_WEBHOOK.image,
        "args": ["--enable-module", "--enable-namespace", "--enable-preflightvalidation"],
        "env": domain,
        "ports": [{"name": "webhook-server", "containerPort": config.port("webhookPort"), "protocol": "TCP"}],
        "resources": manager["resources"],
        "volumeMounts": [builders.mount("cert", "/tmp/k8s-webhook-server/serving-certs", read_only=True)],
    }
    certificate = {"name": "cert", "secret": {"secretName": _CERTIFICATE_SECRET, "defaultMode": 0o644}}
    server_name = pick(webhook.name, f"{props.name}-kmm-webhook-server")
    first = _deployment(target, name, own, manager, account, config)
    return first, _deployment(target, server_name, webhook, server, account, config, certificate)


def _deployment(
    target: Target, name: str, props: WorkloadProps, own: Json, account: Account, config: _ConfigFile, *volumes: Json
) -> WorkloadDefaults:
    """Returns a controller's Deployment. It prefers a control-plane node, and does not require one."""
    file, config_map, health_port = config.file, f"{account.name}-config", config.port("healthProbeBindAddress")
    container = {
        **own,
        "args": [f"--config={file}", *own.get("args", ())],  # Relative to /, so there is no working directory.
        "livenessProbe": builders.http_probe("/healthz", health_port, initialDelaySeconds=15, periodSeconds=20),
        "readinessProbe": builders.http_probe("/readyz", health_port, initialDelaySeconds=5, periodSeconds=10),
        "securityContext": {"allowPrivilegeEscalation": False},
        "volumeMounts": [*own.get("volumeMounts", ()), builders.mount("manager-config", f"/{file}", subPath=file)],
    }
    taints = ("amd-gpu-unhealthy", "node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane")
    pod = {
        "securityContext": {"runAsNonRoot": True},
        "terminationGracePeriodSeconds": 10,
        "affinity": prefer_control_plane(target),
        "tolerations": target.controller_tolerations(*(builders.toleration(key, "NoSchedule") for key in taints)),
        "volumes": [*volumes, builders.config_volume("manager-config", config_map)],
    }
    return WorkloadDefaults(
        kind="Deployment",
        name=name,
        props=props,
        container=container,
        pod=pod,
        attribute="controller",
        account=account,
        config_maps={config_map: {file: to_yaml(config.settings).decode()}},
        pod_annotations={"kubectl.kubernetes.io/default-container": own["name"]},
    )


@dataclass(frozen=True)
class _KmmEndpoints:
    """Names and renders what stands between the API server and KMM: Services, the webhook and its certificate."""

    stem: str
    namespace: str
    cluster_domain: str

    def with_objects(self, controller: WorkloadDefaults, server: WorkloadDefaults) -> Iterator[WorkloadDefaults]:
        """Yields KMM's two Deployments, each with the Services and other objects that lead to it."""
        yield replace(controller, attribute="kmm_controller", companion=True, dependents=self._for_controller)
        yield replace(server, attribute="kmm_webhook", companion=True, dependents=self._for_server)

    def _for_controller(self, controller: Json) -> list[Json]:
        port = {"name": "https", "port": 8443, "targetPort": "metrics"}
        metrics = self._service_for(controller, f"{self.stem}-controller-metrics-service", port)
        return [metrics, role(f"{self.stem}-metrics-reader", [{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}])]

    def _for_server(self, server: Json) -> list[Json]:
        host, issuer = f"{self._service}.{self.namespace}.svc", f"{self.stem}-selfsigned-issuer"
        certificate = {
            "secretName": _CERTIFICATE_SECRET,
            "issuerRef": {"kind": "Issuer", "name": issuer},
            "dnsNames": [host, f"{host}.{self.cluster_domain}"],
        }
        return [
            self._service_for(server, self._service, {"port": 443, "targetPort": "webhook-server"}),
            resource("cert-manager.io/v1", "Issuer", issuer, self.namespace, spec={"selfSigned": {}}),
            resource("cert-manager.io/v1", "Certificate", self._certificate, self.namespace, spec=certificate),
            self._webhooks(),
        ]

    def with_conversion_webhook(self, crd: Json) -> Json:
        """Points the conversion webhook of one of KMM's CRDs at this installation. Other CRDs stay as they are."""
        spec = crd["spec"]
        if spec.get("group") != "kmm.sigs.x-k8s.io" or "webhook" not in spec.get("conversion", {}):
            return crd
        webhook = {**spec["conversion"]["webhook"], "clientConfig": self._client("/convert")}
        return self._with_injected_ca(
            {**crd, "spec": {**spec, "conversion": {**spec["conversion"], "webhook": webhook}}}
        )

    @property
    def _service(self) -> str:
        return f"{self.stem}-webhook-service"

    @property
    def _certificate(self) -> str:
        return f"{self.stem}-serving-cert"

    def _service_for(self, deployment: Json, name: str, port: Json) -> Json:
        spec = {"selector": deployment["spec"]["selector"]["matchLabels"], "ports": [{**port, "protocol": "TCP"}]}
        return resource("v1", "Service", name, self.namespace, spec=spec)

    def _webhooks(self) -> Json:
        namespaces = self._webhook("namespace-deletion.kmm.sigs.k8s.io", "", "v1", "namespace", ["DELETE"])
        namespaces["namespaceSelector"] = {"matchLabels": {"kmm.node.k8s.io/contains-modules": ""}}
        modules = self._webhook("vmodule.kb.io", "kmm.sigs.x-k8s.io", "v1beta1", "module", ["CREATE", "UPDATE"])
        name = f"{self.stem}-validating-webhook-configuration"
        kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
        return self._with_injected_ca(resource(*kind, name, webhooks=[namespaces, modules]))

    def _webhook(self, name: str, group: str, version: str, kind: str, operations: list[str]) -> Json:
        rule = {"apiGroups": [group], "apiVersions": [version], "operations": operations, "resources": [f"{kind}s"]}
        return {
            "name": name,
            "clientConfig": self._client(f"/validate-{group.replace('.', '-')}-{version}-{kind}"),
            "rules": [rule],
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }

    def _client(self, path: str) -> Json:
        return {"service": {"name": self._service, "namespace": self.namespace, "path": path}}

    def _with_injected_ca(self, manifest: Json) -> Json:
        certificate = f"{self.namespace}/{self._certificate}"
        annotations = {**manifest["metadata"].get("annotations", {}), _INJECT_CA: certificate}
        return {**manifest, "metadata": {**manifest["metadata"], "annotations": annotations}}
