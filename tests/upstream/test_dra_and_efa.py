"""The DRA driver and the EFA plugin agree with their charts, but for the differences that their pages explain."""

import pytest
import yaml

from cdk8s_gpu import DevicePlugin, DevicePluginProps, DraDriver, DraDriverProps, EfaPlugin
from tests.support.checking import INSTANCE_TYPE, findings
from tests.support.docs import explained_differences
from tests.support.pods import required_terms
from tests.support.rendering import render
from tests.support.tools import upstream
from tests.upstream import test_crds
from tests.upstream.comparison import differences
from tests.upstream.test_charts import chart_output

DRA_CHART, EFA_CHART = "dra-driver-nvidia-gpu-0.4.1", "aws-efa-k8s-device-plugin-0.5.30"
PLUGIN, CONTROLLER = "dra-driver-nvidia-gpu-kubelet-plugin", "dra-driver-nvidia-gpu-controller"
EFA = "efa-aws-efa-k8s-device-plugin"
POLICY = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
GPUS, DOMAINS, CONTROLS = f"{PLUGIN}: container", f"{PLUGIN}: compute-domains", f"{CONTROLLER}: container"

IMAGE = "registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu"

DRA_DIFFERENCES = {
    "Release": [
        *(f"{name}.image: {IMAGE}:v0.4.1 -> {IMAGE}:v0.5.0" for name in (GPUS, DOMAINS, CONTROLS)),
        f"{PLUGIN}: init-container.image: {IMAGE}:v0.4.1 -> {IMAGE}:v0.5.0",
        *(f"{name}.env.IMAGE_NAME: {IMAGE}:v0.4.1 -> {IMAGE}:v0.5.0" for name in (GPUS, CONTROLS)),
        f"{GPUS}.env.IMAGE_PULL_POLICY: none -> IfNotPresent",
        f"{PLUGIN}: rights: - cluster nodes get,list,update,watch",
        f"{PLUGIN}: rights: + cluster nodes get,list,patch,update,watch",
    ],
    "Admission policy": [
        *(f"{kind} {PLUGIN}-resourceslices: only ours" for kind in POLICY),
        *(f"{kind} resourceslices-policy-dra-driver-nvidia-gpu: only upstream" for kind in POLICY),
    ],
    "Passthrough": ["DeviceClass vfio.gpu.nvidia.com: only upstream"],
    "Extended resource": ["DeviceClass gpu.nvidia.com: extendedResourceName: only upstream"],
    "Commands": [
        f"{GPUS}.command: [bash, -c] -> [gpu-kubelet-plugin]",
        f"{GPUS}.args: [gpu-kubelet-plugin -v $(LOG_VERBOSITY)] -> [-v, 4]",
        f"{DOMAINS}.command: [bash, -c] -> [compute-domain-kubelet-plugin]",
        f"{DOMAINS}.args: [compute-domain-kubelet-plugin -v $(LOG_VERBOSITY)] -> [-v, 4]",
        f"{CONTROLS}.command: [compute-domain-controller, -v, $(LOG_VERBOSITY)] -> [compute-domain-controller]",
        f"{CONTROLS}.args: none -> [-v, 4]",
        *(f"{container}.env.MASK_NVIDIA_DRIVER_PARAMS: only upstream" for container in (GPUS, DOMAINS)),
        f"{CONTROLS}.env.PPROF_PATH: only upstream",
    ],
    "Ports": [
        *(f"{container}.ports: none -> [{{containerPort: 8080, name: metrics}}]" for container in (GPUS, CONTROLS)),
        f"{DOMAINS}.ports: none -> [{{containerPort: 8081, name: domain-metrics}}]",
    ],
    "Requests": [
        f"{name}.resources: none -> {{requests: {{cpu: 50m, memory: 64Mi}}}}" for name in (GPUS, DOMAINS, CONTROLS)
    ],
    "Placement": [
        f"{PLUGIN}: requires: - feature.node.kubernetes.io/cpu-model.vendor_id=NVIDIA",
        f"{PLUGIN}: tolerations: + CriticalAddonsOnly:*",
    ],
    "Rollout": [f"{PLUGIN}: updateStrategy.rollingUpdate.maxUnavailable: 100% -> 10%"],
    "Spelling": [f"{PLUGIN}: init-container.imagePullPolicy: none -> IfNotPresent"],
}
EFA_DIFFERENCES = {
    "Tolerations": [
        f"{EFA}: tolerations: + {key}:NoSchedule"
        for key in ("nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "aws.amazon.com/efa")
    ],
    "Affinity": [],  # It has a test of its own.
    "Rollout": [f"{EFA}: updateStrategy.rollingUpdate: none -> {{maxUnavailable: 10%}}"],
    "DNS policy": [f"{EFA}: dnsPolicy: none -> ClusterFirstWithHostNet"],
    "Spelling": [
        f"{EFA}: container.imagePullPolicy: none -> IfNotPresent",
        *(
            f"{EFA}: container.securityContext.{key}: only upstream"
            for key in ("allowPrivilegeEscalation", "runAsNonRoot")
        ),
        *(f"{EFA}: container.volumeMounts.{path}/: only upstream" for path in ("/dev/infiniband", "/opt/aws/neuron")),
        f"{EFA}: container.volumeMounts./dev/infiniband: none -> {{hostPath: {{path: /dev/infiniband}}}}",
        f"{EFA}: container.volumeMounts./opt/aws/neuron: none -> "
        "{hostPath: {path: /opt/aws/neuron, type: DirectoryOrCreate}}",
    ],
}


def our_dra():
    props = DraDriverProps(compute_domains=True, extended_resource=False)
    return render((DraDriver, props), kubernetes="1.34", namespace="dra-driver-nvidia-gpu")


def our_efa():
    return render((DevicePlugin, DevicePluginProps(name=EFA, plugin=EfaPlugin("us-west-2"))))


def lines(reasons):
    return {line for group in reasons.values() for line in group}


def test_the_dra_driver_differs_only_deliberately():
    theirs = chart_output(DRA_CHART)
    theirs.pod(PLUGIN)["containers"].reverse()
    for container in theirs.pod(PLUGIN)["containers"]:  # Only a script's last line runs by default.
        container["args"] = container["args"][0].splitlines()[-1:]
    assert differences(theirs, our_dra()) == lines(DRA_DIFFERENCES)


def test_the_efa_plugin_differs_only_deliberately():
    found = differences(chart_output(EFA_CHART), our_efa())
    assert {line for line in found if ": requires: " not in line} == lines(EFA_DIFFERENCES)


def test_the_efa_plugin_has_the_charts_types_and_hyperpods():
    (theirs,), (ours,) = required_terms(chart_output(EFA_CHART).pod()), required_terms(our_efa().pod())
    their_types, our_types = theirs.pop(INSTANCE_TYPE), ours.pop(INSTANCE_TYPE)
    assert sorted(name for name in our_types if not name.startswith("ml.")) == sorted(their_types)
    assert len(our_types) - len(their_types) == 39
    assert ours == theirs | {"vpc.amazonaws.com/efa.present": ["false"]}


@pytest.mark.parametrize(
    ("heading", "reasons"), [("The DRA driver", DRA_DIFFERENCES), ("EFA's plugin", EFA_DIFFERENCES)]
)
def test_the_manual_gives_a_reason_for_each_difference_and_lists_no_other(heading, reasons):
    assert explained_differences(heading) == list(reasons)


def test_the_charts_own_faults_are_warnings():
    found = findings(None, [*chart_output(DRA_CHART), *chart_output(EFA_CHART)], kubernetes=(1, 34))
    assert sorted((finding.check, finding.severity, finding.identity[0]) for finding in found) == [
        ("agent-version", "warning", "DeviceClass"),
        ("missing-reference", "warning", "ValidatingAdmissionPolicy"),
    ]


@pytest.mark.parametrize("plural", ["computedomains", "computedomaincliques"])
def test_our_crds_agree_with_upstreams(plural):
    file = upstream(f"crds/dra-driver-nvidia-gpu-v0.4.1/resource.nvidia.com_{plural}.yaml")
    ours = our_dra().one("CustomResourceDefinition", f"{plural}.resource.nvidia.com")
    pair = yaml.safe_load(file.read_text(encoding="utf-8"))["spec"], ours["spec"]
    test_crds.test_names_scope_and_versions_are_upstreams(pair)
    test_crds.test_defaults_are_upstreams_at_every_depth(pair)
    test_crds.test_no_field_of_upstreams_is_pruned_or_of_another_type(pair)
