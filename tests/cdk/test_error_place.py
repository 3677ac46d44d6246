"""An app's ConfigError names the user's file and line, and comes with no stack."""

import subprocess
import sys

import pytest

from cdk8s_gpu import ConfigError, NvidiaPlugin

BUILD = "from cdk8s_gpu import NvidiaPlugin\n\ndef build():\n    NvidiaPlugin(time_slicing=1)\n"
CAUGHT = """
import sys
from cdk8s_gpu import ConfigError
from fleet import build
try:
    build()
except ConfigError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def stderr_of(tmp_path):
    def run(main, *flags):
        (tmp_path / "fleet.py").write_text(BUILD)
        (tmp_path / "main.py").write_text(main)
        done = subprocess.run([sys.executable, *flags, "main.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 1
        return done.stderr

    return run


@pytest.mark.parametrize("main", [CAUGHT, "import fleet\nfleet.build()"], ids=["caught", "uncaught"])
def test_the_innermost_line_of_the_users_is_put_before_the_message(stderr_of, main):
    with pytest.raises(ConfigError, match=r"^NvidiaPlugin\.time_slicing") as caught:
        NvidiaPlugin(time_slicing=1)
    assert stderr_of(main) == f"fleet.py:4: {caught.value}\n"


def test_an_error_that_waits_for_synthesis_names_the_line_of_its_construct(stderr_of):
    text = stderr_of(
        "from cdk8s_gpu import *\napp = GpuApp()\n"
        "DevicePlugin(GpuCluster(app, 'prod'), 'p', DevicePluginProps(patch={'spek': {}}))\napp.synth()"
    )
    assert text.startswith("main.py:3: prod: DevicePlugin 'p': patch")
    assert text.count("\n") == 1


def test_a_bad_fact_names_its_cluster(stderr_of):
    text = stderr_of("from cdk8s_gpu import GpuApp, GpuCluster\nGpuCluster(GpuApp(), 'prod', kubernetes='new')")
    assert text.startswith("main.py:2: prod: GpuCluster.kubernetes: ")


@pytest.mark.parametrize(("main", "flags"), [("import fleet\n1 / 0", []), ("import fleet\nfleet.build()", ["-Xdev"])])
def test_other_errors_and_development_mode_keep_the_stack(stderr_of, main, flags):
    assert "Traceback" in stderr_of(main, *flags)
