from cdk8s_gpu.analysis.validation.pod_standards import against_baseline, against_default_scc, against_restricted

__all__ = ["against_baseline", "against_default_scc", "against_restricted"]
