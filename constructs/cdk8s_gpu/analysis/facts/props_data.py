from cdk8s_gpu.analysis.facts.recorded import as_data, from_data

__all__ = ["as_data", "from_data"]
