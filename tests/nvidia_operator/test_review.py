"""A change that takes GPUs from running jobs fails the review with the pool's name, until it is accepted."""

import pytest

from cdk8s_gpu import Images, NvidiaDriver, NvidiaPlugin
from tests.nvidia_operator.support import h100, written
from tests.support.checking import run

POOLS = [h100("canary"), h100("training")]
BASE = {"pools": POOLS, "plugin": NvidiaPlugin(mig_strategy="mixed"), "driver_version": "580.173.02"}
CANARY = NvidiaDriver("canary", "580.173.02", pools=["canary"])


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return written(tmp_path_factory.mktemp("old"), **BASE, drivers=[CANARY])


@pytest.mark.parametrize(
    ("change", "entries"),
    [
        ({"drivers": [CANARY.replace(version="595.91.07")]}, ["eviction@canary"]),
        ({"driver_version": "595.91.07"}, ["eviction@training"]),
        ({"facts": {"images": Images(registry="mirror.example")}}, ["eviction@canary", "eviction@training"]),
        ({"pools": [h100("canary", "all-1g.10gb"), POOLS[1]]}, ["repartition@canary"]),
        ({"extra_tolerations": [{"key": "new", "operator": "Exists"}], "wait_for_jobs": "a=b"}, []),
        ({"drivers": [CANARY.replace(pools=["canary", "training"])]}, []),
    ],
)
def test_a_change_fails_for_the_pools_that_it_hurts_until_it_is_accepted(old, tmp_path, change, entries):
    props = {**BASE, "drivers": [CANARY], **change}
    result = run("diff", old, written(tmp_path / "new", **props))
    assert result.exit_code == bool(entries), result.stdout
    assert [entry for entry in entries if entry not in result.stdout] == []
    if entries:
        props["facts"] = {**props.get("facts", {}), "accept_losses": dict.fromkeys(entries, "planned")}
        assert run("diff", old, written(tmp_path / "accepted", **props)).exit_code == 0
