import gc
import os

# Node 20 is supported here; jsii would print a banner about it in every process that the tests start.
os.environ.setdefault("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "20")
os.environ["CDK8S_CHECK_UPGRADE"] = "false"
# Tables wrap at the terminal's width, which would differ from one run to the next.
os.environ["COLUMNS"] = "120"
# kubectl and Helm are started hundreds of times, and would spend much of each start on collecting garbage.
os.environ["GOGC"] = "400"
# With OpenAPI 3, kubectl parses the schema again for each object that it patches. Version 2 is parsed once.
os.environ["KUBECTL_OPENAPIV3_PATCH"] = "false"
# A worker holds thousands of tests, which Python's collector would otherwise go through again and again.
gc.set_threshold(50_000)

SLOW = ("tests/test_package.py", "tests/test_make.py", "tests/control_plane/")


def pytest_collection_modifyitems(items):
    """Puts the slow files first, so that no worker is left waiting on one of them at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))
