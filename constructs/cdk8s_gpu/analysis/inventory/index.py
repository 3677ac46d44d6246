"""One cluster's objects, by kind and by name, and the files that its ConfigMaps give a container."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.views import Container, MapSource, Volume
from cdk8s_gpu.model import Json
from cdk8s_gpu.model.manifests import dig


class Mounted(NamedTuple):
    """What a container sees of ConfigMaps."""

    files: dict[str, str]
    """From absolute path to text."""
    listed: dict[str, Object]
    """Directories that hold one ConfigMap of the input, and nothing else."""
    unseen: list[str]
    """Mounts whose content is not in the input."""

    def hides(self, path: str) -> bool:
        return any(path == folder or path.startswith(f"{folder}/") for folder in self.unseen)


class HasVolumes(Protocol):
    """The part of a workload that decides which ConfigMaps it sees."""

    namespace: str
    volumes: list[Volume]


class Objects:
    """One cluster's objects. Of two with one identity the later one counts, as with `kubectl apply`."""

    def __init__(
        self, manifests: Sequence[Json | Manifest], custom_specs: Mapping[tuple[str, str], object], namespace: str
    ) -> None:
        listed = [Object(manifest, custom_specs, namespace) for manifest in manifests]
        cluster_scoped = {
            (obj.spec.get("group"), dig(obj.spec, "names", "kind"))
            for obj in listed
            if obj.kind == "CustomResourceDefinition" and dig(obj.spec, "scope") == "Cluster"
        }
        self.replaced: list[tuple[Object, Object]] = []
        """Each object that a later one replaces, with that one."""
        self._objects: dict[tuple[str, str, str, str], Object] = {}
        for index, obj in enumerate(listed):
            if (obj.group, obj.kind) in cluster_scoped:
                obj.namespace = ""
            identity = (obj.group, obj.kind, obj.namespace, obj.metadata.get("name") or f"generated {index}")
            if identity in self._objects:
                self.replaced.append((self._objects[identity], obj))
            self._objects[identity] = obj
        self.objects = list(self._objects.values())
        self._kinds: dict[tuple[str, str], list[Object]] = {}
        self._by_name: dict[tuple[str, str, str], list[Object]] = {}
        for obj in self.objects:
            self._by_name.setdefault((obj.group, obj.kind, obj.name), []).append(obj)
            self._kinds.setdefault((obj.group, obj.kind), []).append(obj)

    def of_kind(self, group: str, kind: str) -> Sequence[Object]:
        return self._kinds.get((group, kind), ())

    def find(self, group: str, kind: str, namespace: str, name: str) -> Object | None:
        """Returns the object that a reference means. A missing namespace, on either side, matches the other's."""
        found = self._objects.get((group, kind, namespace, name)) or self._objects.get((group, kind, "", name))
        if found or namespace:
            return found
        named = self._by_name.get((group, kind, name), ())
        return named[0] if len(named) == 1 else None

    def config_map(self, workload: HasVolumes, source: MapSource) -> Object | None:
        return self.find("", "ConfigMap", workload.namespace, source.get("name", ""))

    def mounted(self, workload: HasVolumes, container: Container) -> Mounted:
        seen = Mounted({}, {}, [])
        volumes = {volume.get("name"): volume for volume in workload.volumes}
        for mount in container.get("volumeMounts", ()):
            volume, path = volumes.get(mount.get("name"), Volume()), posixpath.normpath(mount.get("mountPath", ""))
            maps = [(source, self.config_map(workload, source)) for source in config_map_sources(volume)]
            if "configMap" not in volume or maps[0][1] is None or "subPathExpr" in mount:
                seen.unseen.append(path)
            elif not mount.get("subPath"):
                seen.listed[path] = maps[0][1]
            for source, config_map in maps:
                for name, text in files_of(source, config_map) if config_map else ():
                    if not mount.get("subPath"):
                        seen.files[posixpath.join(path, name)] = text
                    elif name == mount["subPath"]:
                        seen.files[path] = text
        return seen


def config_map_sources(volume: Volume) -> list[MapSource]:
    holders = [volume, *(dig(volume, "projected", "sources") or ())]
    return [holder["configMap"] for holder in holders if "configMap" in holder]


def config_map_data(config_map: Object) -> dict[str, str]:
    """Returns a ConfigMap's keys with their text. The text of a binary entry is empty."""
    return {**dict.fromkeys(config_map.body.get("binaryData", ()), ""), **config_map.body.get("data", {})}


def files_of(source: MapSource, config_map: Object) -> Iterator[tuple[str, str]]:
    """Yields the relative path and the text of each file that a volume makes from a ConfigMap."""
    data = config_map_data(config_map)
    if not source.get("items"):
        yield from data.items()
    for item in source.get("items", ()):
        if item.get("key") in data:
            yield item.get("path", ""), data[item["key"]]
