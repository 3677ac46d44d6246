import pytest

from apps import hyperpod
from cdk8s_gpu import ConfigError, DriverLayout, GpuHealthDaemonSet, GpuHealthProps, HyperPodAgent, NodePool, platforms
from tests.support.rendering import render, render_app

NAMES = ["health-monitoring-agent", "health-monitoring-agent-non-nvidia"]
AGENT = HyperPodAgent("us-west-2")


def agent(settings=AGENT, pools=(), **props):
    props = GpuHealthProps(agent=settings, **props)
    return render((GpuHealthDaemonSet, props), platform=platforms.HYPERPOD, node_pools=pools)


@pytest.mark.parametrize("name", NAMES)
def test_both_agents_outlast_disk_pressure(name):
    assert render_app(hyperpod).pod(name)["priorityClassName"] == "system-node-critical"


def test_the_priority_can_be_changed_or_turned_off():
    assert agent(priority_class_name="gpu-monitoring").pod()["priorityClassName"] == "gpu-monitoring"
    assert "priorityClassName" not in agent(priority_class_name=False).pod()


def test_both_agents_share_one_account_and_namespace():
    objects = render_app(hyperpod)
    assert objects.names("DaemonSet") == NAMES
    assert objects.names("Namespace") == ["aws-hyperpod"]
    assert objects.names("ServiceAccount", "ClusterRole", "ClusterRoleBinding") == [NAMES[0]] * 3
    assert {objects.pod(name)["serviceAccountName"] for name in NAMES} == {NAMES[0]}


@pytest.mark.parametrize(
    ("settings", "registry"),
    [
        (AGENT, "905418368575.dkr.ecr.us-west-2"),
        (HyperPodAgent("ap-south-1"), "011528288864.dkr.ecr.ap-south-1"),
        (HyperPodAgent("xx-new-1", extra_regions={"xx-new-1": "000000000001"}), "000000000001.dkr.ecr.xx-new-1"),
    ],
)
def test_the_image_comes_from_the_regions_own_registry(settings, registry):
    assert agent(settings).container()["image"].startswith(f"{registry}.amazonaws.com/")


@pytest.mark.parametrize("settings", [HyperPodAgent(), HyperPodAgent(""), HyperPodAgent("us-west-9")])
def test_an_unknown_region_or_none_asks_for_a_region_or_an_image(settings):
    with pytest.raises(ConfigError, match=r"region.*give the props an image"):
        agent(settings)
    assert agent(settings, image="mirror.example/agent:1").container()["image"] == "mirror.example/agent:1"


def test_an_instance_type_that_the_list_lacks_is_an_error_until_it_is_added():
    pools = [NodePool("next", accelerator="nvidia", labels={"node.kubernetes.io/instance-type": "ml.p7.48xlarge"})]
    with pytest.raises(ConfigError, match="next"):
        agent(AGENT.replace(instance_types=["ml.p5.48xlarge"]), pools)
    assert "ml.p7.48xlarge" in agent(pools=pools).text
    extended = agent(AGENT.replace(extra_instance_types=["ml.p7.48xlarge"]), pools).text
    assert "ml.p7.48xlarge" in extended
    assert "ml.p5.48xlarge" in extended


@pytest.mark.parametrize(
    ("props", "message"),
    [({"init_script": "echo"}, "Use init_containers"), ({"driver": DriverLayout("/opt/a")}, "would have no effect")],
)
def test_what_its_image_cannot_do_is_refused(props, message):
    with pytest.raises(ConfigError, match=message):
        agent(**props)


def test_an_init_container_is_the_alternative():
    container = {"name": "prepare", "image": "busybox:1", "command": ["true"]}
    assert agent(init_containers=[container]).pod()["initContainers"] == [container]
