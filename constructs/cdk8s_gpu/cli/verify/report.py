"""The result of `verify`: its findings, a table of the pools, and what was not judged."""

import dataclasses
from collections.abc import Iterator
from datetime import UTC, datetime

from cdk8s_gpu.analysis.verify import PoolState, Verification
from cdk8s_gpu.analysis.verify.results import some_of
from cdk8s_gpu.cli.report import FindingList, FindingsReport, Part, Remarks, Table
from cdk8s_gpu.model import Json, counted

_TOO_EARLY = 3


class VerifyReport(FindingsReport):
    command = "verify"

    def __init__(self, verification: Verification, strict: bool) -> None:
        super().__init__(verification.findings, strict)
        self._verification = verification
        now = verification.now
        self._as_of = f"{datetime.fromtimestamp(now, UTC):%Y-%m-%dT%H:%M:%SZ}" if now else None

    def status(self) -> int:
        return super().status() or (_TOO_EARLY if self._verification.too_early else 0)

    def scope(self) -> str:
        nodes = counted(sum(pool.nodes for pool in self._verification.pools.values()), "node")
        when = f", as of {self._as_of}" if self._as_of else ""
        unsettled = " Some changes are still under way." if self._verification.under_way else ""
        if self.status() == _TOO_EARLY:
            unsettled = f" It is too early to tell for {some_of(self._verification.too_early)}: ask again later."
        return f"on {nodes}{when}.{unsettled}"

    def text_parts(self) -> list[Part]:
        return [self._pool_table(), FindingList(self.findings), self._remarks()]

    def markdown_parts(self) -> list[Part]:
        return [FindingList(self.findings), self._pool_table(), self._remarks()]

    def as_json(self) -> Json:
        findings = zip(self.findings_as_json(), self.findings, strict=True)
        return {
            "findings": [data | {"nodes": finding.nodes} for data, finding in findings],
            "pools": {name: dataclasses.asdict(pool) for name, pool in self._verification.pools.items()},
            "under_way": self._verification.under_way,
            "too_early": self._verification.too_early,
            "unverified": self._verification.unverified,
            "as_of": self._as_of,
        }

    def _pool_table(self) -> Table:
        rows = []
        for name, pool in self._verification.pools.items():
            first, *others = list(_rows_of(pool)) or [["none", "", "", ""]]
            rows.append([name or "(no pool)", f"{pool.nodes:,}", *first])
            rows += (["", "", *row] for row in others)
        return Table(("Pool", "Nodes", "Agent or resource", "Expected", "Running", "Ready"), rows)

    def _remarks(self) -> Remarks:
        under_way = [f"Under way: {text}" for text in self._verification.under_way]
        unverified = [f"Not verified: {text}" for text in self._verification.unverified]
        return Remarks([*under_way, *unverified])


def _rows_of(pool: PoolState) -> Iterator[list[str]]:
    """Yields a row for each agent and each resource. A resource counts as ready as far as the nodes advertise it."""
    for agent, count in pool.agents.items():
        yield [agent, f"{count.expected:,}", f"{count.running:,}", f"{count.ready:,}"]
    for resource, total in pool.resources.items():
        expected = "not known" if total.expected is None else f"{total.expected:,}"
        title = f"{resource} ({total.sharing})" if total.sharing else resource
        yield [title, expected, "", f"{total.advertised:,}"]
