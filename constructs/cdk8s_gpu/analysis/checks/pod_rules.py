from cdk8s_gpu.analysis.validation.workloads import budget_remedy

__all__ = ["budget_remedy"]
