"""Collects props from a chart's values, and remembers each one's key so that an error can name it."""

from typing import Any, TypeVar

from cdk8s_gpu.charts.keys import merged
from cdk8s_gpu.charts.values import Values
from cdk8s_gpu.model import ConfigError, Json
from cdk8s_gpu.model.props import PropProblem, Props, PropsError, title

P = TypeVar("P", bound=Props)


class Draft:
    def __init__(self, values: Values, **props: Any) -> None:
        self._values = values
        self._props: Json = props
        self._sources: dict[str, tuple[Values, str]] = {}

    def set(self, prop: str, value: Any, path: str = "", values: Values | None = None) -> None:
        """Sets a prop, unless the value is None or empty text. `path` is its key, in `values` if those are given."""
        if value is not None and value != "":
            self._props[prop] = value
            self._sources[prop] = (values or self._values, path)

    def take(self, **paths: str) -> None:
        """Sets each prop from the key at its path, if the user set that key."""
        for prop, path in paths.items():
            if self._values.given(path):
                self.set(prop, self._values[path], path)

    def take_or_off(self, **paths: str) -> None:
        """Sets props as `take` does, but null or an empty value turns the prop off."""
        for prop, path in paths.items():
            if self._values.given(path):
                self.set(prop, self._values[path] or False, path)

    def take_image(self, values: Values, tag: str, pinned: bool = False) -> None:
        """Sets `image` from `image.repository` and `image.tag`, if they were changed or the image is to be `pinned`.

        `tag` is the chart's default tag.
        """
        image = f"{values['image.repository'] or ''}:{values['image.tag'] or tag}"
        if pinned or image != f"{values.default('image.repository')}:{tag}":
            self.set("image", image, "image", values)

    def patch(self, changes: Json) -> None:
        self._props["patch"] = merged(self._props.get("patch", {}), changes)

    def patch_pod(self, **fields: Any) -> None:
        """Adds fields of the pod's spec to the patch. None and empty values are left out."""
        if kept := {key: value for key, value in fields.items() if value or value is False}:
            self.patch({"spec": {"template": {"spec": kept}}})

    def build(self, cls: type[P]) -> P:
        try:
            return cls(**self._props)
        except PropsError as error:
            lines = [str(self._at_its_key(problem, title(cls))) for problem in error.problems]
            raise ConfigError("\n".join(lines)) from None

    def _at_its_key(self, problem: PropProblem, owner: str) -> ConfigError:
        """Returns an error that names the key which the refused prop came from, or else the section."""
        if problem.prop not in self._sources:
            return self._values.error("", problem.text(owner))
        values, path = self._sources[problem.prop]
        return ConfigError(values.where(path) + problem.detail)


def pull_secrets(values: Values, path: str = "imagePullSecrets") -> list[Json]:
    secrets: list[Json] = values.typed(path, "core.v1.LocalObjectReference") or []
    return secrets
