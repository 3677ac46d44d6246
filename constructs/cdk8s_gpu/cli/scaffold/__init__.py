"""What `cdk8s-gpu init` does: nodes become a proposal, the proposal becomes files, and the files are written."""

from cdk8s_gpu.cli.scaffold.files import new_files, write_files, write_project
from cdk8s_gpu.cli.scaffold.inputs import read_given_nodes
from cdk8s_gpu.cli.scaffold.proposal import propose_cluster

__all__ = ["new_files", "propose_cluster", "read_given_nodes", "write_files", "write_project"]
