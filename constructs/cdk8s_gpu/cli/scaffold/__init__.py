"""What `cdk8s-gpu init` does: nodes become a proposal, the proposal becomes files, and the files are written."""

from cdk8s_gpu.cli.scaffold.files import new_files
from cdk8s_gpu.cli.scaffold.inputs import read_project_nodes
from cdk8s_gpu.cli.scaffold.proposal import Wishes, propose_cluster
from cdk8s_gpu.cli.scaffold.writing import write_files, write_project

__all__ = ["Wishes", "new_files", "propose_cluster", "read_project_nodes", "write_files", "write_project"]
