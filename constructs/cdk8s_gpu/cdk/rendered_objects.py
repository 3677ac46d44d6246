"""Keeps a cluster's construct tree equal to what its constructs have rendered.

An object that is rendered again stays the same Python object, so the user's references, patches, metadata and
dependencies stay with it. Constructs that render equal objects share one.
"""

from collections.abc import Mapping, Sequence

import cdk8s
from constructs import Construct, IConstruct

from cdk8s_gpu.cdk.api_object import ManifestObject, StandIn, id_for
from cdk8s_gpu.model.manifests import Json
from cdk8s_gpu.output.layout import identity
from cdk8s_gpu.render.objects import Rendered

DEFAULT_CHILD = "Resource"
"""cdk8s takes the child with this id as a construct's own object, with no further call into Node."""

Held = Sequence[tuple[Rendered, ManifestObject]]
"""What one construct rendered, each with its object. That is the construct's child, unless it is shared."""


class RenderedObjects:
    """Makes, updates and removes the objects of one cluster's constructs."""

    def __init__(self, chart: cdk8s.Chart, labels: Mapping[str, str], resolvers: Sequence[cdk8s.IResolver]) -> None:
        self._chart, self._labels, self._resolvers = chart, labels, resolvers
        self._dropped: list[ManifestObject] = []  # A later rendering may want one of these back.

    def of_cluster(self, constructs: Sequence[IConstruct]) -> list[ManifestObject]:
        """Returns those of the constructs that were rendered for the whole cluster, as a Namespace is."""
        return [obj for obj in constructs if isinstance(obj, ManifestObject) and obj._scope is self._chart]

    def place(
        self,
        owner: Construct,
        rendering: Sequence[Rendered],
        others: Sequence[ManifestObject],
        earlier: Held = (),
        reusable: Sequence[ManifestObject] = (),
    ) -> Held:
        """Returns an object for each rendered manifest.

        `others` may be shared, and must stay as they are. `earlier` is what the owner held before, and `reusable` is
        what all the constructs that were rendered again held. Those are updated before any new object is made.
        """
        held: list[tuple[Rendered, ManifestObject]] = []
        known = list(others)
        for rendered in rendering:
            manifest = self._labelled(rendered.manifest)
            key = identity(manifest)
            namesakes = [obj for obj in known if obj._identity == key]
            previous = _previous(rendered, key, earlier) or _named(key, [*reusable, *self._dropped])
            if previous in known:
                previous = None
            obj = next((obj for obj in namesakes if obj._manifest == manifest), None)
            if obj is not None and previous is not None:
                obj._absorb(previous)
            if obj is None:
                if previous is None:
                    scope = self._chart if rendered.of_cluster else owner
                    id = DEFAULT_CHILD if rendered.is_main and not earlier else _free_id(manifest, namesakes)
                    obj = ManifestObject(scope, id, manifest, self._resolvers)
                else:
                    obj = previous
                    obj._update(manifest)
                obj._config_maps = _config_maps(rendered, held)
                known.append(obj)
            held.append((rendered, obj))
        return held

    def drop(self, obj: ManifestObject) -> None:
        """Takes an object that is no longer rendered out of the tree, unless the user has done so."""
        if _is_child(obj):
            obj._scope.node.try_remove_child(obj._id)
            self._dropped.append(obj)

    def mend(self, constructs: list[IConstruct], needed: Mapping[ManifestObject, Construct]) -> list[IConstruct]:
        """Returns the constructs, with a stand-in for each needed object that left the tree by no wish of the user's.

        `needed` gives a construct that needs each object.
        """
        kept = []
        for one in constructs:
            if isinstance(one, StandIn) and one.original not in needed:
                one._scope.node.try_remove_child(one._id)
            elif isinstance(one, ManifestObject) and one._account and one._account not in constructs:
                one._scope.node.try_remove_child(one._id)  # The user has removed its `service_account`.
            else:
                kept.append(one)
        present = {id(one.original if isinstance(one, StandIn) else one) for one in kept}
        for obj, owner in needed.items():
            if id(obj) not in present and (obj in self._dropped or _is_child(obj)):
                kept.append(StandIn(owner, obj))
        return kept

    def _labelled(self, manifest: Json) -> Json:
        if not self._labels:
            return manifest
        metadata = manifest["metadata"]
        return manifest | {"metadata": metadata | {"labels": {**self._labels, **metadata.get("labels", {})}}}


def _free_id(manifest: Json, namesakes: Sequence[ManifestObject]) -> str:
    """Returns an id that no namesake has. The checks report two objects of one name, so both must be in the tree."""
    return max([id_for(manifest), *(f"{other._id}+" for other in namesakes if other._id != DEFAULT_CHILD)])


def _named(key: tuple[str, str, str], objects: Sequence[ManifestObject]) -> ManifestObject | None:
    return next((obj for obj in objects if obj._identity == key), None)


def _previous(rendered: Rendered, key: tuple[str, str, str], earlier: Held) -> ManifestObject | None:
    """Returns the earlier object of the same name. Failing that, it is the one that the same attribute held."""
    if namesake := _named(key, [obj for _, obj in earlier]):
        return namesake
    in_attribute = [obj for old, obj in earlier if old.attribute and old.attribute == rendered.attribute]
    return in_attribute[0] if len(in_attribute) == 1 else None


def _config_maps(workload: Rendered, held: Held) -> list[ManifestObject]:
    by_manifest = {id(rendered.manifest): obj for rendered, obj in held}
    return [by_manifest[id(config_map)] for config_map in workload.reads]


def _is_child(obj: ManifestObject) -> bool:
    """Tells whether the object's scope still has it. That scope may itself have left the tree."""
    return obj._scope.node.try_find_child(obj._id) is obj
