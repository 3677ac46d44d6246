"""Finds which workload of a live Helm release runs each of an agent's programs, and adopts its name and selector."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from cdk8s_gpu.analysis.inventory import Catalogue, Inventory, Object, Program, Workload
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.selectors import selects
from cdk8s_gpu.charts.keys import merged
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.props import Props, given
from cdk8s_gpu.model.warnings import warn
from cdk8s_gpu.render.workload_props import WorkloadProps

_RBAC = "rbac.authorization.k8s.io"
W = TypeVar("W", bound=WorkloadProps)


class InstalledRelease:
    def __init__(
        self, path: Path | str, manifests: list[Manifest], catalogue: Catalogue, *, exact: bool = False
    ) -> None:
        self.exact = exact
        """Whether the props stand for this very release, so that its images and its set of workloads win over them."""
        self.paused: list[Workload] = []
        """The Deployments that must not run while the DaemonSets are replaced."""
        self._path = path
        self.inventory = Inventory(manifests, catalogue)
        self._workloads = [live for live in self.inventory.workloads if live.kind in ("DaemonSet", "Deployment")]
        self.kept: list[Workload] = []
        """The workloads that have been adopted."""

    def warn(self, message: str) -> None:
        warn(self._path, message)

    def has(self, group: str, kind: str) -> bool:
        return bool(self.inventory.of_kind(group, kind))

    def objects(self, group: str, kind: str) -> Sequence[Object]:
        return self.inventory.of_kind(group, kind)

    def find(self, program: Program, name: str = "") -> Workload | None:
        """Returns the workload that runs the program, if there is one. `name` chooses among several."""
        found = [live for live in self._workloads if live.runs(program)]
        chosen = [live for live in found if live.name == name or len(found) == 1]
        if found and len(chosen) != 1:
            problem = f"several workloads run the {program.title}: {', '.join(map(str, found))}"
            raise ConfigError(f"{self._path}: {problem}. Set `name` to choose one.")
        return chosen[0] if chosen else None

    def require(self, program: Program, name: str) -> Workload:
        """Adopts and returns the workload that runs the program. It is an error if there is none."""
        if live := self.find(program, name):
            return self.keep(live)
        titles = {live: live.program.title if live.program else "not a known agent" for live in self._workloads}
        held = ", ".join(f"{live} ({title})" for live, title in titles.items())
        raise ConfigError(
            f"{self._path}: no workload runs the {program.title}. It holds {held or 'no DaemonSet or Deployment'}. "
            "Give the output of `helm get manifest` for the release that runs it."
        )

    def adopted(self, props: W, live: Workload, usual_image: str = "") -> W:
        """Returns the props for a live workload. `usual_image` is the one that they have unless they name one."""
        image = live.agent_container.get("image")
        if self.exact and image and image != (props.image or usual_image):
            props = props.replace(image=image)
        return _as_live(props, live)

    def companions(self, props: Props, *programs: Program, usual_image: str = "") -> dict[str, Any]:
        """Adopts the workloads of these programs, and returns the changed prop for each."""
        changes: dict[str, Any] = {}
        for program in programs:
            prop, choice = program.prop, getattr(props, program.prop)
            own = choice if isinstance(choice, WorkloadProps) else WorkloadProps()
            live = self.find(program, own.name)
            if live and choice is False and prop in props.model_fields_set:
                self.warn(f"the props turn {prop} off, so {live} is not adopted. Delete it after the takeover.")
            elif live:
                changes[prop] = self.adopted(own, self.keep(live), usual_image)
            elif self.exact and choice is not False:
                with contextlib.suppress(ConfigError):  # A part that cannot be turned off is reported when it is added.
                    changes[prop] = getattr(props.replace(**{prop: False}), prop)
        return changes

    def keep(self, live: Workload) -> Workload:
        self.kept.append(live)
        return live

    def namespace(self) -> str:
        """Returns the namespace of the adopted workloads, or an empty string if the manifest does not tell."""
        found = sorted({live.namespace or self._account_namespace(live) for live in self.kept} - {""})
        if len(found) > 1:
            raise ConfigError(
                f"{self._path}: these workloads are in the namespaces {' and '.join(found)}, and a construct has one. "
                "Give the manifest of one release, or turn the stray companion off."
            )
        return found[0] if found else ""

    def warn_of_overlaps(self) -> None:
        overlapping = [live.name for live in self.kept if any(_overlap(live, other) for other in self.kept)]
        if overlapping:
            self.warn(
                f"the selectors of {', '.join(overlapping)} overlap. They are kept, since a selector cannot be changed "
                "in place; `kubectl logs` and the like may pick the wrong pod. So that `check --strict` passes, add "
                'waive={"selector-overlap": "adopted from Helm"} to the props.'
            )

    def _account_namespace(self, workload: Workload) -> str:
        """Returns the namespace that a binding gives the workload's account.

        Helm supplies a missing namespace as it installs, but a binding must spell out that of its subject.
        """
        account = "ServiceAccount", workload.pod.get("serviceAccountName")
        for binding in (*self.objects(_RBAC, "ClusterRoleBinding"), *self.objects(_RBAC, "RoleBinding")):
            for subject in binding.body.get("subjects", ()):
                if (subject.get("kind"), subject.get("name")) == account:
                    return str(subject.get("namespace", ""))
        return ""


def _overlap(one: Workload, other: Workload) -> bool:
    return one is not other and (selects(one.selector, other.pod_labels) or selects(other.selector, one.pod_labels))


def _as_live(props: W, live: Workload) -> W:
    """Returns the props with the name and the selector of the live workload."""
    selector = live.source.spec.get("selector", {})
    labels, expressions = selector.get("matchLabels"), selector.get("matchExpressions")
    if not (labels or (expressions and live.pod_labels)):
        raise ConfigError(f"{live.source.file}:{live.source.line}: {live} has no selector. Give a rendered manifest.")
    if not expressions:
        return props.replace(name=live.name, selector_labels=labels)
    # No prop holds expressions, and the pods must go on meeting them.
    tested = {expression.get("key") for expression in expressions}
    pod_labels = {key: value for key, value in live.pod_labels.items() if key in tested}
    exact = {"matchExpressions": expressions, **({} if labels else {"matchLabels": None})}
    return props.replace(
        name=live.name,
        selector_labels=labels or pod_labels or live.pod_labels,
        pod_labels={**(props.pod_labels or {}), **pod_labels},
        patch=merged(props.patch if given(props.patch) else {}, {"spec": {"selector": exact}}),
    )


def without_crds(props: Props) -> dict[str, Any]:
    """Returns the change that leaves the release's CRDs as they are, unless the props set `crds`."""
    return {} if "crds" in props.model_fields_set else {"crds": False}
