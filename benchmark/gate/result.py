"""Retrained runs against a baseline, cell by cell, as text, Markdown and JUnit XML."""

from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from benchmark.gate.baseline import Baseline, CellKey, Expectation, by_cell, mean_error
from benchmark.problems.tasks import problem_of
from benchmark.report.table import Table, entries, markdown, markdown_text, terminal
from benchmark.storage.equivalent_code import equivalent_code
from benchmark.storage.records import CLASSIFICATION, Record
from benchmark.util.names import look_up
from benchmark.util.text import one_line

Status = Literal["ok", "improved", "new", "regressed", "missing", "diverged", "failed"]
PASSING = ("ok", "improved", "new")


@dataclass(frozen=True)
class CellResult:
    key: CellKey
    status: Status
    expected: float | None = None
    error: float | None = None
    tolerance: float | None = None
    detail: str = ""
    seconds: float = 0.0
    task: str = CLASSIFICATION

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    def text(self, value: float | None) -> str:
        if value is None:
            return ""
        return f"{value:.2f}" if problem_of(self.task).has_classes else f"{value:.4g} RMSE"

    @property
    def message(self) -> str:
        return one_line(f"{self.key.title} {self.status}: {self.detail}")


@dataclass(frozen=True)
class CheckResult:
    findings: list[CellResult]

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def render(self, format: str = "table") -> str:
        """As `table` (for a terminal), `md` or `junit`."""
        format = look_up(format, ("table", "md", "junit"), "format")
        if format == "junit":
            return self._junit()
        rows = [
            entries(
                f.key.title,
                *map(f.text, (f.expected, f.error, f.tolerance)),
                f.status,
            )
            for f in self.findings
        ]
        title = f"Accuracy check {'passed' if self.passed else 'FAILED'}"
        unit = " %" * any(problem_of(finding.task).has_classes for finding in self.findings)
        header = ["cell", f"baseline{unit}", f"error{unit}", "tolerance", "status"]
        table = Table(title, header, rows, wraps=True)
        notes = [finding.message for finding in self.findings if finding.status != "ok"]
        if format == "md":
            return "\n".join(
                [markdown([table]), *(f"- {markdown_text(note)}" for note in notes), ""]
            )
        return "\n".join([terminal([table]), *notes]).rstrip() + "\n"

    def _junit(self) -> str:
        failures = sum(not finding.passed for finding in self.findings)
        root = ElementTree.Element("testsuites")
        counts = {"tests": str(len(self.findings)), "failures": str(failures), "errors": "0"}
        suite = ElementTree.SubElement(root, "testsuite", counts, name="bench check")
        for finding in self.findings:
            names = {"classname": "semibench", "name": one_line(finding.key.title)}
            case = ElementTree.SubElement(suite, "testcase", names, time=f"{finding.seconds:.2f}")
            if not finding.passed:
                ElementTree.SubElement(
                    case, "failure", message=finding.message, type=finding.status
                )
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def judge(baseline: Baseline, records: list[Record]) -> CheckResult:
    expected, ran = {CellKey.of(cell): cell for cell in baseline.cells}, by_cell(records)
    return CheckResult(
        [_finding(key, expected.get(key), ran.get(key, [])) for key in expected | ran]
    )


def lost(key: CellKey, runs: list[Record]) -> CellResult | None:
    """The finding for a cell in which a run failed or diverged."""
    for run in runs:
        if run.status != "ok":
            cause = (run.failure or "no cause recorded").strip().splitlines()[-1]
            return CellResult(key, run.status, detail=f"seed {run.seed}, {cause}")
    return None


def _finding(key: CellKey, cell: Expectation | None, runs: list[Record]) -> CellResult:
    if finding := lost(key, runs):
        return finding
    if cell is None:
        detail = "it has no baseline, so it was not judged; add it with --update."
        return CellResult(key, "new", error=mean_error(runs), detail=detail, task=runs[0].task)
    if not runs:
        return CellResult(
            key, "missing", cell.mean, detail="the suite no longer runs it.", task=cell.task
        )
    error, tolerance = mean_error(runs), cell.tolerance
    change = error - cell.mean
    status: Status = (
        "regressed" if change > tolerance else "improved" if -change > tolerance else "ok"
    )
    detail = (
        f"accuracy {'dropped' if change > 0 else 'rose'} by {abs(change):.2f} points "
        f"(error {cell.mean:.2f}% to {error:.2f}%), and the tolerance is {tolerance:.2f}."
    )
    if not problem_of(cell.task).has_classes:
        detail = (
            f"the RMSE went from {cell.mean:.4g} to {error:.4g}; the tolerance is {tolerance:.4g}."
        )
    now, then = runs[0].settings, cell.settings
    changed = [
        f"{name} {then[name]} to {now[name]}"
        for name in then
        if name in now and then[name] != now[name]
    ]
    if cell.code not in equivalent_code(runs[0]):
        changed.append("the code")
    detail += f" Changed: {', '.join(changed)}." if changed else ""
    detail += " Keep the gain with --update." if status == "improved" else ""
    return CellResult(
        key,
        status,
        cell.mean,
        error,
        tolerance,
        detail,
        sum(r.wall_seconds for r in runs),
        cell.task,
    )
