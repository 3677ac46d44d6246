"""The app, the cluster and the constructs. No other package imports cdk8s, which starts a Node.js process."""

import importlib
import os
import shutil

_END_OF_LIFE_NOTICE = "JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION"


def _start_node() -> None:
    """Imports cdk8s, which starts Node, and leaves the environment as it was.

    Node 20 is supported here, and jsii's twelve lines about its end of life would bury every finding.
    """
    node = os.environ.get("JSII_NODE", "node")
    if not shutil.which(node):  # jsii would print two misleading tracebacks.
        raise SystemExit(f"cdk8s-gpu: {node!r} was not found. Install Node.js 22, which cdk8s runs on.")
    set_by_user = _END_OF_LIFE_NOTICE in os.environ
    os.environ.setdefault(_END_OF_LIFE_NOTICE, "20")
    try:
        importlib.import_module("cdk8s")
    finally:
        if not set_by_user:
            del os.environ[_END_OF_LIFE_NOTICE]


_start_node()
