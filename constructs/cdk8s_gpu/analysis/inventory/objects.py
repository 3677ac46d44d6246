"""One object of the input, with its identity worked out."""

from collections.abc import Mapping

from cdk8s_gpu.analysis.finding import Place
from cdk8s_gpu.analysis.reading import Manifest
from cdk8s_gpu.analysis.shapes import WrongShape, shape_of, with_shape
from cdk8s_gpu.model import ConfigError
from cdk8s_gpu.model.manifests import CLUSTER_SCOPED, Json, api_group, dig


class Object:
    """A manifest whose `body` has the types in `shapes.py`, with no nulls in those fields.

    `original` is the manifest as it was given. An absent or unknown `namespace` is empty.
    """

    def __init__(
        self, manifest: Json | Manifest, custom_specs: Mapping[tuple[str, str], object], default_namespace: str = ""
    ) -> None:
        self.original = manifest.body if isinstance(manifest, Manifest) else manifest
        self.file = manifest.file if isinstance(manifest, Manifest) else None
        self.line = manifest.line if isinstance(manifest, Manifest) else None
        self.where = f"{self.file}:{self.line}: " if self.file else ""
        self.group = api_group(self.original)
        self.kind = str(self.original.get("kind", ""))
        self.is_custom = (self.group, self.kind) in custom_specs
        """Whether it is of a kind for which a known operator makes DaemonSets."""
        shape = shape_of(self.group, self.kind, custom_specs.get((self.group, self.kind)))
        try:
            self.body: Json = with_shape(self.original, shape)
        except WrongShape as error:
            raise ConfigError(f"{self.where}{self.kind} {dig(self.original, 'metadata', 'name')}: {error}") from None
        self.metadata: Json = self.body.get("metadata", {})
        self.labels: dict[str, str] = self.metadata.get("labels", {})
        self.annotations: dict[str, str] = self.metadata.get("annotations", {})
        self.spec: Json = self.body.get("spec", {})
        self.name: str = self.metadata.get("name") or self.metadata.get("generateName", "")
        self.namespace: str = "" if self.kind in CLUSTER_SCOPED else self.metadata.get("namespace") or default_namespace

    @property
    def place(self) -> Place:
        return Place(self.kind, self.namespace, self.name, self.file, self.line)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"
