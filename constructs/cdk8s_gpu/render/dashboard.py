"""The Grafana dashboard of a GPU exporter. The layout is the same for every vendor, who supplies the queries."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cdk8s_gpu.model.manifests import Json

_SOURCE = {"type": "prometheus", "uid": "${datasource}"}  # A sidecar fills in no import inputs.
_COLUMNS = 24


class Panel(NamedTuple):
    title: str
    query: str
    legend: str = "{{node}} GPU {{gpu}}"
    unit: str = "short"
    type: str = "timeseries"


class GpuQueries(NamedTuple):
    """One vendor's PromQL. Each result has the labels `node` and `gpu`, and also `namespace` and `pod` if in use."""

    part: str
    """The label that tells the partitions of a GPU apart."""
    faulty: str
    """It is empty if the exporter reports no faults."""
    utilisation: str
    """The query for how busy each GPU is, in per cent."""
    memory_bytes: str
    temperature: str
    power: str
    health: Sequence[Panel] = ()
    activity: Sequence[Panel] = ()


def dashboard(title: str, scope: str, queries_for: Callable[[str], GpuQueries]) -> Json:
    """Returns the dashboard for the series that the label matcher `scope` selects. `queries_for` takes a matcher."""
    on_nodes = f'{scope},node=~"$node"'
    queries, of_workloads = queries_for(on_nodes), queries_for(f'{on_nodes},namespace=~"$namespace",pod!=""')
    variables = [
        {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
        _variable("node", "Node", f"label_values(up{{{scope}}}, node)"),
        _variable("namespace", "Workload namespace", f"query_result(count by (namespace) ({queries.memory_bytes}))")
        | {"regex": '/namespace="([^"]+)"/'},
    ]
    return {
        "uid": "gpu-" + hashlib.sha256(scope.encode()).hexdigest()[:12],
        "title": title,
        "tags": ["gpu"],
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,
        "templating": {"list": variables},
        "panels": [{"id": id, **panel} for id, panel in enumerate(_laid_out(_rows(queries, of_workloads)), start=1)],
    }


def dashboard_text(board: Json) -> str:
    """Returns JSON with a line for each panel, so that a diff shows which panel changed."""
    fields = [f'"{key}": {json.dumps(value)}' for key, value in board.items() if key != "panels"]
    panels = ",\n".join(map(json.dumps, board["panels"]))
    return "{\n" + ",\n".join([*fields, f'"panels": [\n{panels}\n]']) + "\n}\n"


def _rows(gpus: GpuQueries, workloads: GpuQueries) -> dict[str, list[Panel]]:
    # Sharing repeats a series for each pod, so each is reduced to one for a GPU or partition before any sum.
    def per_gpu(expression: str) -> str:
        return f"max by (node, gpu) ({expression})"

    def per_part(expression: str, labels: str = "node, gpu") -> str:
        return f"max by ({labels}, {gpus.part}) ({expression})"

    def per_workload(function: str, expression: str) -> str:
        return f"{function} by (namespace, pod) ({per_part(expression, 'namespace, pod, node, gpu')})"

    busy = f"avg by (node, gpu) ({per_part(gpus.utilisation)})"
    memory, node, workload = per_part(gpus.memory_bytes), "{{node}}", "{{namespace}}/{{pod}}"
    faulty = [Panel("GPUs with a fault", f"count by (node, gpu) ({per_gpu(gpus.faulty)})")]
    return {
        "Summary": [
            Panel("GPUs", f"count({per_gpu(gpus.temperature)})", "", type="stat"),
            Panel("GPUs held by workloads", f"count({per_gpu(workloads.utilisation)}) or vector(0)", "", type="stat"),
            Panel("Mean utilisation", f"avg({busy})", "", "percent", "stat"),
            Panel("Power", f"sum({per_gpu(gpus.power)})", "", "watt", "stat"),
        ],
        "Health": [*(faulty if gpus.faulty else ()), *gpus.health],
        "By node": [
            Panel("Utilisation by node", f"avg by (node) ({busy})", node, "percent"),
            Panel("Memory used by node", f"sum by (node) ({memory})", node, "bytes"),
            Panel("Hottest GPU by node", f"max by (node) ({gpus.temperature})", node, "celsius"),
            Panel("Power by node", f"sum by (node) ({per_gpu(gpus.power)})", node, "watt"),
        ],
        "By GPU": [
            Panel("Utilisation by GPU", busy, unit="percent"),
            Panel("Memory used by GPU", f"sum by (node, gpu) ({memory})", unit="bytes"),
            Panel("Temperature by GPU", per_gpu(gpus.temperature), unit="celsius"),
            Panel("Power by GPU", per_gpu(gpus.power), unit="watt"),
            *gpus.activity,
        ],
        "By workload (a shared GPU counts for each of its pods)": [
            Panel("Utilisation by workload", per_workload("avg", workloads.utilisation), workload, "percent"),
            Panel("Memory used by workload", per_workload("sum", workloads.memory_bytes), workload, "bytes"),
            Panel("Hottest GPU by workload", per_workload("max", workloads.temperature), workload, "celsius"),
            Panel("Power by workload", per_workload("sum", workloads.power), workload, "watt"),
        ],
    }


def _laid_out(rows: dict[str, list[Panel]]) -> Iterator[Json]:
    top = 0
    for title, panels in rows.items():
        if not panels:
            continue
        yield {"type": "row", "title": title, "gridPos": {"x": 0, "y": top, "w": _COLUMNS, "h": 1}}
        across, height = (4, 4) if panels[0].type == "stat" else (3 if len(panels) == 3 else 2, 8)
        width = _COLUMNS // across
        for index, panel in enumerate(panels):
            line, column = divmod(index, across)
            yield {
                "type": panel.type,
                "title": panel.title,
                "datasource": _SOURCE,
                "gridPos": {"x": column * width, "y": top + 1 + line * height, "w": width, "h": height},
                "fieldConfig": {"defaults": {"unit": panel.unit, "color": {"mode": "palette-classic"}}},
                "targets": [{"refId": "A", "expr": panel.query, "legendFormat": panel.legend}],
            }
        top += 1 + (line + 1) * height


def _variable(name: str, label: str, query: str) -> Json:
    choice = {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    return {"name": name, "label": label, "type": "query", "datasource": _SOURCE, "query": query, "refresh": 2} | choice
