"""The severity of each mistake in a monitor's config, in anyone's YAML."""

import json

import pytest

from tests.support.checking import config_map, findings, gcm, mount

RULE = {"type": "permanent", "condition": "A"}


def severities(*monitors):
    files = {f"{index}.json": json.dumps(monitor) for index, monitor in enumerate(monitors)}
    paths = ",".join(f"/c/{name}" for name in files)
    workload = mount(gcm(f"--config.custom-plugin-monitor={paths}"), "c", "/c")
    return [finding.severity for finding in findings("agent-config", [workload, config_map("c", files)])]


def monitor(*conditions, rules=(RULE,)):
    return {"conditions": [{"type": name} for name in conditions], "rules": rules}


@pytest.mark.parametrize(
    ("monitors", "expected"),
    [
        pytest.param([monitor("A")], [], id="sound"),
        pytest.param([monitor("A", rules=[])], ["error"], id="no rule at all"),
        pytest.param([monitor("A"), monitor("B", rules=[])], ["warning"], id="no rule in one of two"),
        pytest.param([monitor("B")], ["error"], id="a rule whose condition is not listed"),
        pytest.param([monitor("A", "Ready")], ["error"], id="Ready"),
        pytest.param([monitor("A", "AcceleratedHardwareReady")], ["error"], id="one on which nodes are replaced"),
        pytest.param([monitor("A", "DiskPressure")], ["warning"], id="another of the kubelet's conditions"),
    ],
)
def test_a_mistake_is_an_error_where_the_agent_cannot_do_its_job(monitors, expected):
    assert severities(*monitors) == expected
