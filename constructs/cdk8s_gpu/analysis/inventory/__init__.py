"""What a set of manifests holds: its objects, their pods, and which known agent each pod runs."""

from cdk8s_gpu.analysis.inventory.catalogue import Catalogue, CustomResource, Description
from cdk8s_gpu.analysis.inventory.cluster import Inventory, workloads_of
from cdk8s_gpu.analysis.inventory.command_line import env_value, flag
from cdk8s_gpu.analysis.inventory.index import Objects
from cdk8s_gpu.analysis.inventory.objects import Object
from cdk8s_gpu.analysis.inventory.workloads import Program, Workload, WrittenLabels
from cdk8s_gpu.analysis.selectors import Requirement
from cdk8s_gpu.analysis.views import Container
from cdk8s_gpu.model.manifests import dig

__all__ = [
    "Catalogue",
    "Container",
    "CustomResource",
    "Description",
    "Inventory",
    "Object",
    "Objects",
    "Program",
    "Requirement",
    "Workload",
    "WrittenLabels",
    "dig",
    "env_value",
    "flag",
    "workloads_of",
]
