"""Each refusal's advice, followed to the letter, ends in what the values mean."""

import copy
import random
import re
import shlex

import pytest
import yaml

from tests.support.checking import resource, run
from tests.support.helm import nfd_release

RELEASES = [
    ("gpu-operator", "v25.10.1", {"driver": {"enabled": False}, "mig": {"strategy": "mixed"}}),
    ("dcgm-exporter", "4.2.0", {"runtimeClassName": "nvidia", "resources": {"limits": {"memory": "2Gi"}}}),
    ("nvidia-device-plugin", "0.17.1", {"gfd": {"enabled": True}, "migStrategy": "single"}),
    ("node-feature-discovery", "0.16.9", {"master": {"replicaCount": 2}}),
]


class User:
    """Has a file and some options, and knows the chart, the version and the values that the release has."""

    def __init__(self, chart, version, values):
        self.chart, self.version, self.values = chart, version, copy.deepcopy(values)
        self.file, self.options = self.values, {"--chart": f"{chart}-{version}"}
        self.ignored = []

    def follow(self, message):
        """Does what the message says, and nothing that it does not say."""
        if ignores := re.findall(r"--ignore ('[^']+')", message):
            self.ignored += [word for key in ignores for word in ("--ignore", *shlex.split(key))]
        elif "helmfile write-values" in message:
            self.file, self.options = self.values, {"--chart": f"{self.chart}-{self.version}"}
        elif "--chart NAME-VERSION" in message or f"--chart {self.chart}-VERSION" in message:
            self.options["--chart"] = f"{self.chart}-{self.version}"
        elif "Give --chart with one of" in message:
            self.options["--chart"] = self.chart
        elif found := re.search(r"Put what is below (\S+) at the top", message):
            for name in found[1].split("."):
                self.file = self.file[int(name) if name.isdigit() else name]
        else:
            pytest.fail(f"There is no advice to follow in: {message}")


def unknown_key(user):
    user.values["leftOver"] = {"colour": "red"}


def secret_annotation(user):
    if user.chart == "dcgm-exporter":
        user.values["podAnnotations"] = {"example.com/token": "hunter2"}


def as_helmfile(user):
    user.file, user.options = {"releases": [{"chart": f"repo/{user.chart}", "values": [user.values]}]}, {}


def as_fleet_file(user):
    user.file = {"defaultNamespace": "gpu", "helm": {"chart": user.chart, "values": user.values}}


def under_an_alias(user):
    user.file = {"own": user.values}


def without_the_chart(user):
    user.options = {}


def as_helm_release(name=None, version=None):
    def wrap(user):
        chart = {"spec": {"chart": name or user.chart, "version": version or user.version}}
        spec = {"chart": chart, "values": user.values, "releaseName": user.chart}
        user.file, user.options = resource("helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", None, spec=spec), {}

    return wrap


FORMS = [
    *(as_helmfile, as_fleet_file, under_an_alias, without_the_chart),
    *(as_helm_release(name="our-copy", version="7.0.0"), as_helm_release(version=">=0.1.0")),
]


def code(folder):
    (module,) = folder.glob("*.py")
    return [line for line in module.read_text().splitlines() if not line.lstrip().startswith("#")]


@pytest.mark.parametrize("form", range(len(FORMS)))
def test_what_is_accepted_in_the_end_is_what_the_values_mean(write, tmp_path, form):
    rng = random.Random(form)
    for number, release in enumerate(RELEASES):
        user, right = User(*release), tmp_path / f"right-{number}"
        run("migrate", "--values", write(user.values), "--chart", user.options["--chart"], "--out", right)
        for fault in rng.sample([unknown_key, secret_annotation], rng.randrange(3)):
            fault(user)
        FORMS[form](user)
        for attempt in range(6):
            out, options = tmp_path / f"{number}-{attempt}", [word for pair in user.options.items() for word in pair]
            done = run("migrate", "--values", write(user.file), *options, *user.ignored, "--out", out)
            if done.exit_code == 0 and "is assumed" not in done.stdout:
                break
            user.follow(done.stderr.rpartition("Error: ")[2] if done.exit_code else done.stdout)
        assert (attempt > 0, code(out)) == (True, code(right))


def test_a_takeover_is_never_read_at_another_version(migrate):
    manifest = nfd_release(version="0.16.9")
    refusal = migrate({}, "--chart", "node-feature-discovery-0.19.0", manifest=manifest, status=2).stderr
    assert "is of 0.16.9. Leave the version out." in refusal
    assert (
        "for node-feature-discovery 0.16.9."
        in migrate({}, "--chart", "node-feature-discovery", manifest=manifest).stdout
    )


def test_a_release_that_is_too_old_is_sent_to_helm_and_not_to_a_later_version(migrate):
    refusal = migrate({}, "--chart", "gpu-operator-v24.9.2", status=2).stderr
    assert ("Upgrade the release with Helm to 25.3" in refusal, "--chart" in refusal) == (True, False)


def test_a_helmfile_is_refused_whatever_is_ignored(migrate):
    helmfile = yaml.safe_dump({"releases": [{"chart": "nvidia/gpu-operator"}]})
    assert "is a helmfile" in migrate(helmfile, "--chart", "gpu-operator", "--ignore", "releases", status=2).stderr
