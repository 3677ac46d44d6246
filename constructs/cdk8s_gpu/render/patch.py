"""A merge patch in which list entries are matched by name."""

from typing import Any

from cdk8s_gpu.model import ConfigError, Json, shown, suggest
from cdk8s_gpu.render.kube_types import PROBE_HANDLERS
from cdk8s_gpu.render.schema import field_names

_NAMED_LISTS = ("containers", "initContainers", "env", "volumes", "volumeMounts", "ports")


def apply_patch(target: Json, patch: Json, path: str, parent: str = "") -> Json:
    """Returns `target` with `patch` merged in. Neither is changed. Errors start with `path`."""
    if "$patch" in patch:
        raise ConfigError(
            f"{path}: got '$patch': {shown(patch['$patch'])}. Only 'delete' is supported, on a named entry of "
            f"{', '.join(_NAMED_LISTS)}. To delete a key, give it None."
        )
    displaced = _displaced(parent, target, patch)
    result = {key: value for key, value in target.items() if key not in displaced}
    for key, value in patch.items():
        current, where = result.get(key), f"{path}.{key}"
        if value is None:
            if key not in target and key not in field_names() and (hint := suggest(key, target)).startswith("Did"):
                raise ConfigError(f"{path}: there is no {key!r} to delete. {hint}")
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = apply_patch(current if isinstance(current, dict) else {}, value, where, key)
        elif key in _NAMED_LISTS and isinstance(value, list) and value:
            result[key] = _merge_entries(current or [], value, where, key)
            if not result[key]:
                del result[key]
        else:
            result[key] = value
    return result


def _displaced(parent: str, target: Json, patch: Json) -> set[str]:
    """Returns the keys that cannot stand beside one that the patch sets: a second handler, source or kind of value."""
    added = {key for key, value in patch.items() if value is not None}
    rivals: set[str] = set()
    if parent.endswith("Probe"):
        rivals = set(PROBE_HANDLERS)
    elif parent == "env":
        rivals = {"value", "valueFrom"}
    elif parent == "volumes":
        rivals = (target.keys() | added) - {"name"}
    elif parent in ("strategy", "updateStrategy") and patch.get("type") in ("OnDelete", "Recreate"):
        return {"rollingUpdate"}
    return rivals - added if rivals & added else set()


def _merge_entries(entries: list[Json], patches: list[Any], path: str, field: str) -> list[Json]:
    result = list(entries)
    for patch in patches:
        if not isinstance(patch, dict) or not ("name" in patch or field == "ports"):
            raise ConfigError(f"{path}: got {shown(patch)}. Entries are matched by name, so give each a 'name'.")
        name = patch.get("name")
        where, index = f"{path}[{name!r}]", _find(result, patch, entries, path)
        names = [entry["name"] for entry in result if "name" in entry]
        if patch.get("$patch") == "delete":
            if index is None:
                raise ConfigError(f"{path}: there is no {name!r} to delete. {suggest(name, names)}")
            del result[index]
        elif index is not None:
            result[index] = apply_patch(result[index], patch, where, field)
        elif field in ("containers", "initContainers") and "image" not in patch:
            raise ConfigError(
                f"{path}: there is no container {name!r}, and a new one needs an image. {suggest(name, names)}"
            )
        else:
            result.append(apply_patch({}, patch, where, field))
    return result


def _find(entries: list[Json], patch: Json, originals: list[Json], path: str) -> int | None:
    key = "name" if "name" in patch else "containerPort"
    found = [index for index, entry in enumerate(entries) if entry.get(key) == patch.get(key)]
    if "mountPath" in patch:  # One volume may be mounted at several paths.
        exact = [index for index in found if entries[index]["mountPath"] == patch["mountPath"]]
        movable = len(found) == 1 and entries[found[0]] in originals
        found = exact or (found if movable else [])
    if len(found) > 1:
        raise ConfigError(f"{path}: {patch[key]!r} is there {len(found)} times. Add its 'mountPath' to say which.")
    return found[0] if found else None
