"""NVIDIA's container runtime, which gives pods the driver. Nothing renders it, but the checks know how it acts."""
