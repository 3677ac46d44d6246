"""The settings that NvidiaPlugin refuses, since upstream would crash on them or ignore them."""

import re

import pytest

from cdk8s_gpu import ConfigError, NvidiaConfig, NvidiaPlugin, Sharing, WorkloadProps

SLICED = NvidiaConfig(time_slicing=2)

REFUSED = {
    "a misspelt prop": ({"gpu_feature_dicsovery": True}, "Did you mean 'gpu_feature_discovery'?"),
    "a misspelt choice": ({"mig_strategy": "mixd"}, "mig_strategy: got 'mixd'. Give 'none', 'single' or 'mixed'"),
    "one replica": ({"time_slicing": 1}, "time_slicing: got 1. Give a number greater than or equal to 2"),
    "true for a number": ({"time_slicing": True}, "time_slicing: got True"),
    "no strategy in the list": ({"device_list_strategy": []}, "device_list_strategy: got []"),
    "no configs": ({"configs": {}}, "NvidiaPlugin.configs: it is empty"),
    "an empty config": ({"configs": {"a100": NvidiaConfig()}}, "NvidiaPlugin.configs['a100']: it is empty"),
    "a name that no label can hold": ({"configs": {"a/b": SLICED}}, "Give a name that can be a label's value"),
    "a name outside ASCII": ({"configs": {"gérard": SLICED}}, "Give a name that can be a label's value"),
    "a default that is not in the map": (
        {"configs": {"a100": SLICED, "t4": SLICED}, "default_config": "a10"},
        "NvidiaPlugin.default_config: 'a10' is not in configs. Did you mean 'a100'?",
    ),
    "a default without a map": ({"default_config": "a100"}, "Add it, or omit default_config"),
    "two sources of configs": ({"configs": {"a": SLICED}, "config_map": "own"}, "both configs and config_map"),
    "sharing beside a config map": ({"config_map": "own", "time_slicing": 2}, "Omit time_slicing and mps"),
    "both kinds of sharing": ({"time_slicing": 2, "mps": 2}, "both time_slicing and mps"),
    "MPS under MIG": ({"mps": 2, "mig_strategy": "mixed"}, "MPS cannot share MIG devices"),
    "MPS of a MIG device": ({"mps": Sharing({"mig-1g.5gb": 2})}, "MPS cannot share MIG devices"),
    "MPS under inherited MIG": (
        {"mig_strategy": "single", "configs": {"shared": NvidiaConfig(mps=2)}},
        "NvidiaPlugin.configs['shared']: MPS cannot share MIG devices",
    ),
    "too many MPS clients": ({"mps": 49}, "mps has 49 replicas. The plugin exits on that. Give at most 48"),
    "MPS without its label": ({"mps": 2, "gpu_feature_discovery": False}, "nvidia.com/mps.capable"),
    "a tuned MPS daemon without its label": (
        {"mps": 2, "gpu_feature_discovery": False, "mps_control_daemon": WorkloadProps(priority_class_name="high")},
        "give mps_control_daemon a node_selector",
    ),
    "a MIG resource that is not advertised": (
        {"time_slicing": Sharing({"mig-1g.5gb": 2}), "mig_strategy": "single"},
        "nvidia.com/mig-1g.5gb exists only under mig_strategy='mixed'",
    ),
    "CDI without NVML": ({"device_list_strategy": "cdi-cri", "device_discovery_strategy": "tegra"}, "need NVML"),
    "a policy for whole GPUs": ({"allocation_policy": "packed"}, "allocation_policy has no effect"),
    "a policy for one config's whole GPUs": (
        {"configs": {"sliced": SLICED, "whole": NvidiaConfig(allocation_policy="packed")}},
        "configs['whole']: allocation_policy has no effect",
    ),
    "a required channel that is off": ({"imex_required": True}, "Add imex_channel=True"),
    "a prefix without annotations": ({"cdi_annotation_prefix": "x.io/"}, "cdi_annotation_prefix has no effect"),
    "a hook without CDI": ({"cdi_hook_path": "/ctk", "device_list_strategy": "envvar"}, "cdi_hook_path has no effect"),
    "a relative MPS root": ({"mps_root": "run/mps"}, "mps_root: got 'run/mps'. Give an absolute path"),
}

ACCEPTED = {
    "the most MPS clients": {"mps": 48},
    "a policy for MIG devices": {"allocation_policy": "packed", "mig_strategy": "mixed"},
    "a policy that one config uses": {"allocation_policy": "packed", "configs": {"sliced": SLICED}},
    "a prefix for the user's config map": {"cdi_annotation_prefix": "x.io/", "config_map": "own"},
    "one config that leaves CDI": {
        "device_list_strategy": "cdi-annotations",
        "cdi_annotation_prefix": "x.io/",
        "cdi_hook_path": "/ctk",
        "configs": {"old": NvidiaConfig(device_list_strategy="envvar")},
    },
}


@pytest.mark.parametrize(("settings", "message"), REFUSED.values(), ids=REFUSED)
def test_refuses(settings, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        NvidiaPlugin(**settings)


@pytest.mark.parametrize("settings", ACCEPTED.values(), ids=ACCEPTED)
def test_accepts(settings):
    assert NvidiaPlugin(**settings).model_fields_set == settings.keys()


@pytest.mark.parametrize(
    ("replicas", "message"),
    [
        ({}, "at least one entry"),
        ({"amd.com/gpu": 2}, "Give 'nvidia.com/gpu' or 'nvidia.com/mig-...'"),
        ({"gpu": 2, "nvidia.com/gpu": 4}, "Sharing.replicas: one resource is there with and without"),
    ],
)
def test_sharing_refuses_resources_that_upstream_cannot_share(replicas, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        Sharing(replicas)


def test_the_charts_key_for_feature_discovery_leads_to_the_prop():
    for key in ("gfd", "gdf"):
        with pytest.raises(ConfigError, match=f"no prop '{key}'. Did you mean 'gpu_feature_discovery'"):
            NvidiaPlugin(**{key: True})
