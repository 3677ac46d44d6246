"""The app that checks its clusters and writes one folder for each."""

import os
from collections.abc import Sequence
from pathlib import Path

import cdk8s

from cdk8s_gpu.agents.catalogue import known_agents
from cdk8s_gpu.cdk.cluster_state import CheckingApp, ClusterState, InCluster, cluster_of, short_errors
from cdk8s_gpu.model.errors import ConfigError
from cdk8s_gpu.model.manifests import FACTS_FILE, REPORT_FILE
from cdk8s_gpu.model.warnings import each_warning_once, first_few, warn
from cdk8s_gpu.model.wording import counted
from cdk8s_gpu.output.layout import cluster_files, folder_name
from cdk8s_gpu.output.placement_report import placement_report
from cdk8s_gpu.output.progress import Progress
from cdk8s_gpu.output.writer import Output, write_output
from cdk8s_gpu.render.cluster_checks import run_checks

_CLI_COPY = "build/copy-of-dist"
"""The `output` in a project's cdk8s.yaml. The CLI empties that folder before the app starts, so it is not dist/."""


class GpuApp(cdk8s.App, CheckingApp):
    """An App whose `synth` runs the checks, then replaces each cluster's folder whole or not at all.

    `outdir` defaults to the folder that the cdk8s CLI asks for, or else to `dist`. If the CLI asks for
    `build/copy-of-dist`, the output goes to `dist` as well.
    """

    def __init__(
        self, outdir: str | os.PathLike[str] | None = None, *, resolvers: Sequence[cdk8s.IResolver] = ()
    ) -> None:
        asked_for = os.environ.get("CDK8S_OUTDIR")
        self._copy = None
        if asked_for == _CLI_COPY:  # Compared as text, so that no other spelling in `--output` reaches dist/.
            self._copy, asked_for = Path(_CLI_COPY).absolute(), None
        elif asked_for == "dist" and not Path("dist").exists():
            advice = f"To prevent that, set `output: {_CLI_COPY}` in cdk8s.yaml, and give no --output."
            warn("dist", f"the cdk8s CLI deletes this folder, with any files of yours, before the app starts. {advice}")
        self._folder = Path(outdir or asked_for or "dist").absolute()
        self._progress = Progress()
        super().__init__(outdir=str(self._folder), resolvers=list(resolvers))

    def synth(self) -> None:
        """Writes the output. Raises ConfigError, and writes nothing, if any check finds an error."""
        with self._progress:
            output = self._render()
            if self._copy:  # The CLI lists and validates it. It comes first, so that a failure leaves dist/ as it was.
                write_output(self._copy, output, self._progress)
            write_output(self._folder, output, self._progress)

    def synth_yaml(self) -> str:
        """Returns the manifests that `synth` would write, as one stream."""
        with self._progress:
            files = (file for files in self._render().values() for file in files.items())
            return "".join(text.decode() for path, text in files if path.endswith(".yaml"))

    def _render(self) -> Output:
        with each_warning_once(), short_errors("Synthesis failed"):
            self._run_validations()
            clusters = self._clusters()
            output: Output = {}
            errors: dict[str, list[str]] = {}
            # Calls into Node are quicker when they follow each other, so all trees are read before any is checked.
            for cluster, contents in [(cluster, cluster.contents()) for cluster in clusters]:
                self._progress.step("Checking clusters", len(clusters))
                result = run_checks(contents, known_agents(), cluster.facts, cluster.warn)
                for error in result.errors:
                    errors.setdefault(error, []).append(cluster.name)
                if not errors:
                    files = output[cluster.name] = cluster_files(cluster.name, result.manifests)
                    if files:
                        files[FACTS_FILE] = result.recorded.text()
                        files[REPORT_FILE] = placement_report(cluster.name, result.cluster)
        if errors:
            lines = [f"{first_few(names)}: error: {error}" for error, names in errors.items()]
            raise ConfigError("\n".join([f"{counted(len(errors), 'error')}; nothing was written.", *lines]))
        return output

    def _run_validations(self) -> None:
        """Runs the validations of every construct in the app, which cdk8s does in the `to_json` of any chart."""
        id = "cdk8s-gpu validation"
        try:
            cdk8s.Chart(self, id).to_json()
        finally:
            self.node.try_remove_child(id)

    def _clusters(self) -> list[ClusterState]:
        """Returns a cluster for each GpuCluster, and for each plain Chart that is inside no other chart."""
        by_folder: dict[str, ClusterState] = {}
        for chart in self.charts:
            if isinstance(chart, InCluster) or not any(isinstance(s, cdk8s.Chart) for s in chart.node.scopes[:-1]):
                cluster = cluster_of(chart)
                rival = by_folder.setdefault(folder_name(cluster.name).lower(), cluster)
                if rival is not cluster:  # Compared in lower case, as on macOS and Windows.
                    raise ConfigError(
                        f"The clusters {rival.node.path!r} and {cluster.node.path!r} would share a folder. Rename one."
                    )
        return list(by_folder.values())
