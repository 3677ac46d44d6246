"""Input as people have it: YAML or JSON, in files, folders or standard input, however it was saved."""

from cdk8s_gpu.analysis.reading.documents import read_documents
from cdk8s_gpu.analysis.reading.inputs import Input, read_input, read_manifests
from cdk8s_gpu.analysis.reading.manifests import Manifest, split_clusters
from cdk8s_gpu.analysis.reading.unread import Unread

__all__ = ["Input", "Manifest", "Unread", "read_documents", "read_input", "read_manifests", "split_clusters"]
