"""`cluster.facts`: what synthesis knew of a cluster, kept beside its manifests.

`file` reads and writes what all formats share, which is all that the writer needs. `recorded` has the facts themselves.
"""
