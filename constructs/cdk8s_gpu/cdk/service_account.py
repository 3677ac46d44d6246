"""A rendered account as cdk8s-plus knows it. Loading cdk8s-plus takes half a second, so this is imported on demand."""

import cdk8s
import cdk8s_plus_27 as kplus

from cdk8s_gpu.cdk.api_object import ManifestObject, finished


class ServiceAccount(kplus.ServiceAccount):
    """An account to which cdk8s-plus can bind roles. It stands beside the rendered object, and acts on that."""

    def __init__(self, rendered: ManifestObject) -> None:
        self._rendered = rendered
        super().__init__(rendered._scope, f"{rendered._id} for cdk8s-plus")
        self.node.try_remove_child(cdk8s.ApiObject.of(self).node.id)
        self.node.default_child = rendered
        self.node.add_dependency(rendered)  # So that whatever depends on this comes after the object.

    @property
    def _api_object(self) -> cdk8s.ApiObject:
        return self._rendered

    @property
    def automount_token(self) -> bool:
        return bool(finished(self._rendered).get("automountServiceAccountToken"))

    def add_secret(self, secr: kplus.ISecret) -> None:
        super().add_secret(secr)
        self._rendered.add_json_patch(cdk8s.JsonPatch.add("/secrets", [{"name": one.name} for one in self.secrets]))
