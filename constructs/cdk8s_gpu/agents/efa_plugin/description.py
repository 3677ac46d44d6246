"""The facts of the EFA device plugin."""

from collections.abc import Mapping

from cdk8s_gpu.agents.aws_registries import registry_in
from cdk8s_gpu.agents.efa_plugin.nodes import AUTO_MODE, EFA
from cdk8s_gpu.analysis.descriptions import Job
from cdk8s_gpu.analysis.inventory import Description, Objects, Program, Workload
from cdk8s_gpu.model.hardware import EFA_RESOURCE

TAG = "v0.5.20"
IMAGE_NAME = "aws-efa-k8s-device-plugin"
DEVICES = "/dev/infiniband"

_OLDEST_REGIONS = (
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1", "ap-southeast-1", "ap-southeast-2"),
    *("ca-central-1", "eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "sa-east-1"),
    *("us-east-1", "us-east-2", "us-west-1", "us-west-2"),
)
ACCOUNTS = {
    **dict.fromkeys(_OLDEST_REGIONS, "602401143452"),
    "af-south-1": "877085696533",
    "ap-east-1": "800184023465",
    "ap-east-2": "533267051163",
    "ap-south-2": "900889452093",
    "ap-southeast-3": "296578399912",
    "ap-southeast-4": "491585149902",
    "ap-southeast-5": "151610086707",
    "ap-southeast-6": "333609536671",
    "ap-southeast-7": "121268973566",
    "ca-west-1": "761377655185",
    "cn-north-1": "918309763551",
    "cn-northwest-1": "961992271922",
    "eu-central-2": "900612956339",
    "eu-south-1": "590381155156",
    "eu-south-2": "455263428931",
    "il-central-1": "066635153087",
    "me-central-1": "759879836304",
    "me-south-1": "558608220178",
    "mx-central-1": "730335286997",
    "us-gov-east-1": "151742754352",
    "us-gov-west-1": "013241004608",
}
"""The AWS account whose registry holds the image, by region."""


def _idle_reason(objects: Objects, workload: Workload, labels: Mapping[str, str]) -> str:
    return "Auto Mode's nodes have this plugin built in" if AUTO_MODE in labels.items() else ""


PLUGIN = Program(
    title="EFA plugin",
    job=Job.PLUGIN,
    needs=EFA,
    needs_driver=False,
    provides=(EFA_RESOURCE,),
    image=f"{registry_in('us-west-2', ACCOUNTS)}/eks/{IMAGE_NAME}:{TAG}",  # Each region has a copy.
    image_names=(IMAGE_NAME,),
    container_name=IMAGE_NAME,
    idle_reason=_idle_reason,
)
AGENT = Description(programs=(PLUGIN,))
