import pytest

from cdk8s_gpu import GcmAgent, GpuHealthDaemonSet, GpuHealthProps, platforms
from tests.support.pod_shell import Pod
from tests.support.rendering import render

_RENDERED = {}


@pytest.fixture
def pod(tmp_path):
    """Makes a health pod from GcmAgent's props, and ends what it leaves running."""
    made = []

    def make(init_script=False, node_pools=(), platform=platforms.GENERIC, **agent):
        key = repr((init_script, node_pools, platform, agent))
        if key not in _RENDERED:
            props = GpuHealthProps(agent=GcmAgent(**agent), init_script=init_script, affinity=False)
            _RENDERED[key] = render((GpuHealthDaemonSet, props), node_pools=node_pools, platform=platform)
        made.append(Pod(tmp_path, _RENDERED[key]))
        return made[-1]

    yield make
    for started in made:
        started.stop()
