import itertools

import pytest
import yaml

from cdk8s_gpu import helm
from tests.support.checking import run


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or data to a new file, and returns its path."""
    numbers = itertools.count(1)

    def write(content):
        path = tmp_path / f"values-{next(numbers)}.yaml"
        text = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """`read_values`, with each file's content in place of its path."""
    return lambda chart, *contents, **options: helm.read_values(chart, *map(write, contents), **options)


@pytest.fixture
def migrate(tmp_path, write):
    """Runs the command, with content in place of each path."""

    def migrate(values, *options, manifest=None, status=0):
        options += ("--manifest", write(yaml.safe_dump_all(manifest))) if manifest else ()
        result = run("migrate", "--values", write(values), "--out", tmp_path / "out", *options)
        assert result.exit_code == status, result.output
        return result

    return migrate
