"""Input as people have it: YAML or JSON, in files, folders or standard input, however it was saved.

`inputs` reads whole folders. It is not loaded here, since synthesis seldom needs it.
"""

from cdk8s_gpu.analysis.reading.documents import read_documents
from cdk8s_gpu.analysis.reading.manifests import Manifest, split_clusters
from cdk8s_gpu.analysis.reading.unread import Unread

__all__ = ["Manifest", "Unread", "read_documents", "split_clusters"]
