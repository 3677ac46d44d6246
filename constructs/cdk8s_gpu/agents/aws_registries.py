"""Finds the registry of an agent whose image AWS publishes from another account in each region."""

from collections.abc import Mapping

from cdk8s_gpu.model import ConfigError, suggest


def registry_in(region: str, accounts: Mapping[str, str]) -> str:
    """Returns the host of the region's registry. `accounts` maps each known region to its AWS account."""
    if region not in accounts:
        raise ConfigError(
            f"no registry is known for the region {region!r}. {suggest(region, accounts)} "
            "For a new region, add its account to extra_regions, or give the props an image."
        )
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    return f"{accounts[region]}.dkr.ecr.{region}.{domain}"
