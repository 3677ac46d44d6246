import pytest

from tests.support.catalogue import EVERY_OPTION
from tests.support.checking import container_of, daemon_set, findings, resource, run_json, the_finding
from tests.support.rendering import render
from tests.support.tools import ROOT

CHECK = "missing-rights"
RBAC = "rbac.authorization.k8s.io/v1"
OWN = {"kind": "ServiceAccount", "name": "detector", "namespace": "kube-system"}
ENOUGH = {"apiGroups": [""], "resources": ["nodes", "nodes/status", "events"], "verbs": ["get", "patch", "create"]}


def detector(rule=ENOUGH, subject=OWN, binding="ClusterRoleBinding", role="reader", args=(), **pod):
    image = "registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.20"
    return [
        daemon_set("detector", image, container={"args": list(args)}, serviceAccountName="detector", **pod),
        resource("v1", "ServiceAccount", "detector"),
        resource(RBAC, "ClusterRole", "reader", None, rules=[rule]),
        resource(RBAC, binding, "reader", roleRef={"kind": "ClusterRole", "name": role}, subjects=[subject]),
    ]


def test_fires_on_a_binding_for_another_namespace():
    (found,) = run_json(ROOT / "tests/analysis/checks/inputs/no-rights/agents.yaml")["findings"]
    assert (found["check"], found["severity"]) == (CHECK, "error")
    assert found["remedy"] == "Give that binding's subject the namespace health."


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rule": ENOUGH | {"resources": ["nodes", "events"]}}, "may not patch nodes/status."),
        ({"rule": ENOUGH | {"resourceNames": ["one"]}}, "get nodes"),
        ({"rule": ENOUGH | {"apiGroups": ["apps"]}}, "get nodes"),
        ({"binding": "RoleBinding"}, "get nodes"),
        ({"automountServiceAccountToken": False}, "is not mounted"),
    ],
)
def test_fires(changes, words):
    assert words in the_finding(CHECK, detector(**changes)).problem


@pytest.mark.parametrize(("folder", "fires"), [("/etc/kubernetes", False), ("/etc/", False), ("/etc/kube", True)])
def test_a_kubeconfig_stands_in_for_the_token_only_if_it_is_mounted(folder, fires):
    manifests = detector(automountServiceAccountToken=False, volumes=[{"name": "host", "hostPath": {"path": folder}}])
    variable = {"name": "KUBECONFIG", "value": "/etc/kubernetes/kubelet.conf"}
    container_of(manifests[0]).update(env=[variable], volumeMounts=[{"name": "host", "mountPath": folder}])
    assert bool(findings(CHECK, manifests)) == fires


@pytest.mark.parametrize(
    "agent", ["gcm", "hyperpod", "neuron-plugin", "feature-discovery", "nvidia-plugin", "amd-plugin", "amd-operator"]
)
def test_fires_on_each_of_our_agents_once_its_roles_are_emptied(agent):
    objects = render(EVERY_OPTION[agent])
    assert findings(CHECK, objects) == []
    for role in objects.all("Role", "ClusterRole"):
        role["rules"] = []
    assert findings(CHECK, objects)


@pytest.mark.parametrize(
    "manifests",
    [
        detector()[:1],
        detector()[:2],
        detector({}, role="system:node-problem-detector"),
        detector({}, args=["--enable-k8s-exporter=false"]),
    ],
)
def test_is_silent_where_the_rights_are_not_known_or_not_needed(manifests):
    assert findings(CHECK, manifests) == []


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"rule": {"apiGroups": ["*"], "resources": ["nodes", "*/status", "events"], "verbs": ["*"]}},
        {"subject": {"kind": "Group", "name": "system:serviceaccounts:kube-system"}},
        {"subject": {"kind": "User", "name": "system:serviceaccount:kube-system:detector"}},
    ],
)
def test_remedy_clears_it(changes):
    unbound_role = resource(RBAC, "ClusterRole", "detector", None, rules=[])
    assert findings(CHECK, [*detector(**changes), unbound_role]) == []
