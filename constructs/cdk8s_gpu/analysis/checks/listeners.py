"""The ports that known agents listen on, whether or not their containers declare them."""

from cdk8s_gpu.analysis.descriptions import Listener
from cdk8s_gpu.analysis.inventory import Inventory, Workload
from cdk8s_gpu.analysis.inventory.command_line import port_flag


def agent_listeners(workload: Workload) -> list[Listener] | None:
    """Returns every port of the agent's own program, or None if it, its version or its flags are unknown."""
    if not workload.program or (arguments := workload.agent_arguments()) is None:
        return None
    defaults = workload.program.listeners(workload.agent_version(), arguments)
    ports = [port_flag(arguments, listener.port, listener.flag.lstrip("-")) for listener in defaults or ()]
    if defaults is None or None in ports:
        return None
    return [listener._replace(port=port) for listener, port in zip(defaults, ports, strict=True) if port]


def started_listeners(inventory: Inventory, workload: Workload) -> list[Listener]:
    """Returns the ports of the known tools that the workload's commands and scripts start."""
    return [found for agent in inventory.catalogue.agents for found in agent.started_listeners(inventory, workload)]
