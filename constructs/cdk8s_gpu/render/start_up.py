"""Runs shell before an agent. It travels in a ConfigMap, since the kubelet rewrites `$$` and `$(X)` in arguments."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from importlib import resources

from cdk8s_gpu.model import ConfigError, shown
from cdk8s_gpu.render.builders import config_volume
from cdk8s_gpu.render.workload import WorkloadDefaults

SCRIPTS = "/scripts"


def script(package: str, name: str, **words: object) -> str:
    """Returns a file from a package's `scripts` folder, with each `@word@` filled in. The caller quotes the words."""
    return re.sub(r"@([a-z_]+)@", lambda found: str(words[found[1]]), _read(package, name))


@functools.cache
def _read(package: str, name: str) -> str:
    return (resources.files(package) / "scripts" / name).read_text(encoding="utf-8")


def with_start_up(workload: WorkloadDefaults, init_scripts: Sequence[str]) -> WorkloadDefaults:
    """Returns the workload with its scripts mounted, and with a launcher if anything must run before the agent."""
    if not isinstance(init_scripts, list | tuple) or not all(isinstance(text, str) for text in init_scripts):
        raise ConfigError(f"init_scripts() returned {shown(init_scripts)}. Return a list of strings.")
    if init_scripts and not workload.has_shell:
        raise ConfigError(
            "init_script: this agent's image has no known shell or entrypoint to run it with. Use init_containers."
        )
    # Each script has a file of its own, so that an open quote or a last comment cannot swallow what follows it.
    own = {f"init-{n}.sh": text.removeprefix("\ufeff").replace("\r\n", "\n") for n, text in enumerate(init_scripts, 1)}
    files, launcher = dict(workload.scripts), []
    if own or workload.start_steps:
        chain = "".join(f' /bin/sh "${{0%/*}}/source.sh" "${{0%/*}}/{name}"' for name in own)
        header = "#!/bin/sh\n# Prepares the container, then becomes the agent.\n"
        files["start.sh"] = "\n".join([header, *workload.start_steps, f'exec{chain} "$@"\n'])
        launcher = ["/bin/sh", f"{SCRIPTS}/start.sh"]
    if own:
        files |= {"source.sh": script("cdk8s_gpu.render", "source.sh"), **own}
    if not files:
        return workload
    volume = config_volume("scripts", f"{workload.name}-script", defaultMode=0o755)
    return dataclasses.replace(workload.mounting(volume, SCRIPTS, files), launcher=launcher)
