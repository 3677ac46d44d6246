"""Prints how many GPUs this node must have, or 0 if nothing says. It runs in the agent's pod, under Python 3.10."""

import http.client
import json
import os
import re
import ssl
import sys
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def node_labels() -> dict[str, str]:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    connection = http.client.HTTPSConnection(host, port, context=tls, timeout=5)
    token = (ACCOUNT / "token").read_text().strip()
    connection.request("GET", f"/api/v1/nodes/{os.environ['NODE_NAME']}", headers={"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    if response.status != http.client.OK:
        sys.exit(f"the API server answered {response.status} {response.reason}")
    return dict(json.load(response)["metadata"].get("labels", {}))


def expected_gpus(labels: dict[str, str]) -> int:
    """Returns the first number that applies. An entry has a pool's labels and number, or the label that holds one."""
    for entry in json.loads(Path(__file__).with_name("gpu_counts.json").read_text()):
        if "count_label" not in entry:
            if entry["labels"].items() <= labels.items():
                return int(entry["count"])
        elif re.fullmatch("[1-9][0-9]{0,5}", labels.get(entry["count_label"], "")):
            return int(labels[entry["count_label"]])
    return 0


if __name__ == "__main__":
    try:
        print(expected_gpus(node_labels()))
    except OSError as error:
        sys.exit(str(error))
