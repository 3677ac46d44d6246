"""How one DaemonSet learns each node's number of GPUs. The script runs against a stand-in for the API server."""

import http.server
import json
import shutil
import ssl
import subprocess
import sys
import threading

import pytest

from cdk8s_gpu import GpuHealthDaemonSet, NodePool
from cdk8s_gpu.agents.gcm.pools import gpu_counts
from tests.support.rendering import render

COUNT = "GcmSmiDisconnectedProblem"
AWS, AZURE = "karpenter.k8s.aws/instance-gpu-count", "karpenter.azure.com/sku-gpu-count"
GROUP = "eks.amazonaws.com/nodegroup"


def pool(name, labels=None, **props):
    return NodePool(name, accelerator="nvidia", labels={GROUP: name} if labels is None else labels, **props)


POOLS = [pool("four", gpu_count=4), pool("eight", {"team": "ml", "size": "big"}, gpu_count=8)]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.status is None:
            self.server.released.wait()
            return
        is_allowed = (self.path, self.headers["Authorization"]) == ("/api/v1/nodes/gpu-0", "Bearer secret")
        self.send_response(self.server.status if is_allowed else 403)
        self.end_headers()
        self.wfile.write(json.dumps({"metadata": {"labels": self.server.labels}}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=api -keyout key -out ca.crt"
    command = ["openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def api(certificate):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate / "ca.crt", certificate / "key")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.status, server.labels, server.released = 200, {}, threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def node(pod, api, certificate):
    made = pod(node_pools=POOLS, retries=0)
    shutil.copy(certificate / "ca.crt", made.folder / "account")
    (made.folder / "account" / "token").write_text("secret")
    made.env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(api.server_port)}
    made.stand_in("python3", f'exec "{sys.executable}" -S "$@"')
    made.stand_in("health_checks", "echo 'OK - fine'")
    return made


def expected(node):
    assert node.check(COUNT).returncode == 0
    return node.calls("health_checks")[-1][3]


@pytest.mark.parametrize(
    ("labels", "count"),
    [
        ({GROUP: "four"}, 4),
        ({"team": "ml", "size": "big"}, 8),
        ({GROUP: "four", AWS: "2"}, 4),
        ({AWS: "2"}, 2),
        ({AWS: "0", AZURE: "16"}, 16),
        ({"team": "ml"}, 0),
        ({AWS: "0"}, 0),
        ({AWS: "eight"}, 0),
        ({"nvidia.com/gpu.count": "7"}, 0),
    ],
)
def test_the_first_label_that_gives_a_number_counts(node, api, labels, count):
    api.labels = labels
    assert expected(node) == f"--gpu_num={count or 1}"
    assert (node.folder / "results" / "gpu-count").read_text() == f"{count}\n"


def test_a_label_that_comes_late_counts_from_the_next_round(node, api):
    assert node.start().returncode == 0
    api.labels = {AWS: "8"}
    assert expected(node) == "--gpu_num=8"


@pytest.mark.parametrize("outage", ["refused", "silent", "401"])
def test_while_the_api_server_is_away_its_last_answer_holds(node, api, outage):
    api.labels = {AWS: "8"}
    assert expected(node) == "--gpu_num=8"
    api.labels, api.status = {AWS: "2"}, None if outage == "silent" else 401
    if outage == "refused":
        api.shutdown()
        api.server_close()
    if outage == "silent":  # Its five seconds pass sooner.
        node.stand_in(
            "timeout", '[ "$4" != python3 ] || { shift 3; set -- -s KILL 0.5 "$@"; }; exec /usr/bin/timeout "$@"'
        )
    assert expected(node) == "--gpu_num=8"


def test_the_agent_does_not_start_before_the_first_answer(node, api):
    (node.folder / "account" / "token").write_text("expired")
    node.stand_in("sleep", '[ "$1" != 5 ] || printf secret >account/token; exec /bin/sleep 0.01')
    api.labels = {GROUP: "four"}
    result = node.start()
    assert "the API server answered 403" in result.stderr
    assert node.order()[: node.order().index("node-problem-detector")].count("python3") == 2
    assert (node.folder / "results" / "gpu-count").read_text() == "4\n"


def test_with_no_answer_at_all_the_check_does_not_pass(node, api):
    api.status = 401
    result = node.check(COUNT)
    assert (result.returncode, node.calls("health_checks")) == (1, [])
    assert "labels could not be read" in result.stdout


def test_nodes_of_five_sizes_get_one_daemon_set():
    pools = [
        pool(f"size-{count}", {GROUP: f"size-{count}", "nvidia.com/gpu.present": "true"}, gpu_count=count)
        for count in (1, 2, 4, 8, 16)
    ]
    objects = render(GpuHealthDaemonSet, node_pools=pools)
    assert objects.names("DaemonSet") == ["gcm-health-checks"]
    table = json.loads(objects.one("ConfigMap", "gcm-health-checks-script")["data"]["gpu_counts.json"])
    assert {entry["labels"][GROUP]: entry["count"] for entry in table if "count" in entry} == {
        each.name: each.gpu_count for each in pools
    }


def test_a_pool_that_could_be_taken_for_another_gets_no_number_and_a_warning(capsys):
    marked = {"nvidia.com/gpu.present": "true"}
    pools = [pool("wide", marked, gpu_count=8), pool("narrow", {**marked, "size": "small"}, gpu_count=1)]
    assert [entry["count"] for entry in gpu_counts(pools).entries if "count" in entry] == [1]
    render(GpuHealthDaemonSet, node_pools=pools)
    assert "no label tells the nodes of wide from" in capsys.readouterr().err


def test_the_table_does_not_depend_on_the_order_of_pools_or_on_those_without_gpus():
    system = NodePool("system", accelerator=False, labels={"team": "ml", "size": "big"})
    assert gpu_counts([system, *reversed(POOLS)]) == gpu_counts(POOLS)


def test_a_pool_without_labels_gives_its_number_only_to_nodes_that_state_none():
    assert gpu_counts([pool("only", {}, gpu_count=8)]).entries[-1] == {"labels": {}, "count": 8}
