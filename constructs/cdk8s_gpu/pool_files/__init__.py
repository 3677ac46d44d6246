"""Node pools from the files in which people already declare them. There is a module for each format."""

from cdk8s_gpu.pool_files.reader import FORMATS, PoolReader, read_node_pools

__all__ = ["FORMATS", "PoolReader", "read_node_pools"]
