"""Takes over a live release of AMD's operator."""

from typing import Any

from cdk8s_gpu.agents.amd_operator.description import KMM, KMM_WEBHOOK, MANAGER, VERSION
from cdk8s_gpu.agents.amd_operator.props import AmdGpuOperatorProps, has_kmm
from cdk8s_gpu.charts.release import InstalledRelease, without_crds
from cdk8s_gpu.model.images import parse_image
from cdk8s_gpu.model.props import OMITTED


def adopt(props: AmdGpuOperatorProps, release: InstalledRelease) -> AmdGpuOperatorProps:
    manager = release.require(MANAGER, props.controller.name)
    tags = [parse_image(container.get("image", "")).tag for container in manager.containers]
    if not (release.exact or props.controller.image) and VERSION not in tags:
        release.warn(
            f"it runs another release of the operator than the props' {VERSION}, which may need other CRDs. "
            "Read the release's values with its version, and upgrade afterwards."
        )
    controller = release.adopted(props.controller, manager)
    changes: dict[str, Any] = {"controller": controller, **without_crds(props)}
    if has_kmm(props) and release.exact and not release.find(KMM):
        changes |= {"kmm": False, "kmm_controller": OMITTED, "kmm_webhook": OMITTED, "kmm_config": OMITTED}
    elif has_kmm(props):
        changes |= release.companions(props, KMM, KMM_WEBHOOK)
    elif live := release.find(KMM):
        release.warn(f"the props turn KMM off, so {live} and its webhook are not adopted.")
    # KMM's Services and certificate are named after this stem, and its installed CRDs call the webhook by name.
    if "kmm_webhook" in changes and changes["kmm_webhook"].name.endswith("-kmm-webhook-server"):
        changes["name"] = changes["kmm_webhook"].name.removesuffix("-kmm-webhook-server")
    if release.exact:  # `migrate` copies the live one, so that the operands keep their images and are not restarted.
        changes["device_config"] = False
        if props.device_config and not release.has("amd.com", "DeviceConfig"):
            release.warn("it holds no DeviceConfig, so none is rendered and those in the cluster are left alone.")
    elif not release.has("amd.com", "DeviceConfig"):
        # After its first upgrade, a release no longer lists its DeviceConfig, which may since have been edited.
        if "device_config" not in props.model_fields_set:
            changes["device_config"] = False
            release.warn("it holds no DeviceConfig, so none is rendered and those in the cluster are left alone.")
        elif props.device_config:
            release.warn("it holds no DeviceConfig. Compare the rendered one with the cluster's before you apply it.")
    return props.replace(**changes)
