"""Puts a token in each of the places where people put one."""

import json

import yaml

from tests.support.checking import env
from tests.support.diffing import thing, workload
from tests.support.edits import edited


def url(token):
    return f"https://bot:{token}@example.com/push"


def containers(token):
    """Fields of a container, each with the token in one place."""
    return [
        {"env": env(API_TOKEN=token)},
        {"env": env(TARGET=url(token))},
        {"env": env(TARGET=f"https://example.com/push?access_token={token}")},
        {"args": [f"--api-key={token}"]},
        {"args": ["--verbose", "--password", token]},
        {"command": ["sh", "-c", f"set -e\nexport TOKEN={token}\ncurl -H 'Authorization: Bearer {token}'"]},
        {"livenessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "X-Api-Key", "value": token}]}}},
    ]


def annotations(token):
    copy = json.dumps({"stringData": {"a": token}})
    return {"example.com/token": token, "kubectl.kubernetes.io/last-applied-configuration": copy}


def objects(token):
    """Objects that each hold the token."""
    values = {"auth": {"password": token}, "extraEnv": env(API_KEY=token), "args": ["--token", token]}
    files = [
        {"password": token},
        {"agent.yaml": yaml.safe_dump(values)},
        {"agent.json": json.dumps(values)},
        {"agent.ini": f"[push]\nsecret = {token}\nlevel = 1\n"},
    ]
    source = {"repoURL": url(token), "chart": "dcgm-exporter", "helm": {"values": yaml.safe_dump(values)}}
    return [
        *(workload(f"w{index}", container=container) for index, container in enumerate(containers(token))),
        *(thing("v1", "ConfigMap", f"c{index}", data=data) for index, data in enumerate(files)),
        edited(workload("annotated"), "spec/template/metadata/annotations", annotations(token)),
        thing("v1", "Secret", stringData={"a": token}),
        thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec={"values": values}),
        thing("argoproj.io/v1alpha1", "Application", spec={"source": source}),
        thing("karpenter.k8s.aws/v1", "EC2NodeClass", spec={"userData": f"echo {token} > /etc/registry"}),
    ]
