"""What a check found, as text, Markdown and JUnit XML."""

from dataclasses import dataclass, field
from typing import Literal
from xml.etree import ElementTree

from benchmark.gate.baseline import CellKey, Expectation
from benchmark.problems.tasks import Problem, problem_of
from benchmark.report.table import Table, entries, markdown, markdown_text, terminal
from benchmark.stats.tolerance import POWER
from benchmark.util.names import look_up
from benchmark.util.text import one_line

Status = Literal[
    "ok", "improved", "new", "regressed", "untested", "blind", "missing", "diverged", "failed"
]
PASSING = ("ok", "improved", "new")
COLUMNS = ("baseline", "error", "tolerance", "catches", "gain")
CAPTION = (
    "Errors are in per cent, unless a cell says RMSE. A check averages a cell's runs (x2 for two). "
    f"Catches: the smallest drop that fails {POWER:.0%} of checks. "
    "Gain: over the no_unlabelled control."
)


def number(value: float | None, problem: Problem) -> str:
    if value is None:
        return ""
    return f"{value:.2f}" if problem.has_classes else f"{value:.4g}"


@dataclass(frozen=True)
class CellResult:
    key: CellKey
    status: Status
    cell: Expectation | None = None
    error: float | None = None
    detail: str = ""
    seconds: float = 0.0
    task: str | None = None
    """The task of a cell that has no baseline."""

    @property
    def passed(self) -> bool:
        return self.status in PASSING

    @property
    def expected(self) -> float | None:
        return self.cell.mean if self.cell else None

    @property
    def problem(self) -> Problem:
        return problem_of(self.cell.task if self.cell else self.task)

    @property
    def title(self) -> str:
        runs = f" x{self.cell.runs}" if self.cell and self.cell.runs > 1 else ""
        unit = "" if self.problem.has_classes else " RMSE"
        return f"{self.key.title}{runs}{unit}"

    @property
    def figures(self) -> dict[str, str]:
        """The text under each of the table's `COLUMNS`."""
        values = {"error": self.error}
        if cell := self.cell:
            values |= {"baseline": cell.mean, "tolerance": cell.tolerance}
            values |= {"catches": cell.smallest_drop, "gain": cell.gain}
        figures = {name: number(values.get(name), self.problem) for name in COLUMNS}
        if cell and not cell.control_errors:
            figures["gain"] = "not measured" if cell.control_errors is None else "no control"
        return figures

    @property
    def message(self) -> str:
        return one_line(f"{self.key.title} {self.status}: {self.detail}")


@dataclass(frozen=True)
class CheckResult:
    findings: list[CellResult]
    breaches: dict[str, list[str]] = field(default_factory=dict)
    """For each of the suite's plugins, the clauses of the contract that it fails, and how."""

    @property
    def passed(self) -> bool:
        return all(finding.passed for finding in self.findings) and not any(self.breaches.values())

    def render(self, format: str = "table") -> str:
        """The result as `table` (for a terminal), `md` or `junit`."""
        format = look_up(format, ("table", "md", "junit"), "format")
        if format == "junit":
            return self._junit()
        title = f"Accuracy check {'passed' if self.passed else 'FAILED'}"
        rows = [entries(f.title, *f.figures.values(), f.status) for f in self.findings]
        table = Table(title, ["cell", *COLUMNS, "status"], rows, CAPTION, wraps=True)
        if format == "md":
            notes = (f"- {markdown_text(note)}" for note in self._notes())
            return "\n".join([markdown([table]), *notes, ""])
        return "\n".join([terminal([table]), *self._notes()]).rstrip() + "\n"

    def _notes(self) -> list[str]:
        notes = [finding.message for finding in self.findings if finding.status != "ok"]
        notes += [_contract_note(method, faults) for method, faults in self.breaches.items()]
        if blind := [f.key.title for f in self.findings if f.passed and f.cell and f.cell.blind]:
            notes.append(f"Accepted as blind to the loss of the gain: {', '.join(blind)}.")
        return list(map(one_line, notes))

    def _junit(self) -> str:
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name="bench check", errors="0")

        def case(name: str, seconds: float = 0.0) -> ElementTree.Element:
            names = {"classname": "semibench", "name": one_line(name)}
            return ElementTree.SubElement(suite, "testcase", names, time=f"{seconds:.2f}")

        for finding in self.findings:
            test = case(finding.key.title, finding.seconds)
            if not finding.passed:
                failure = {"message": finding.message, "type": finding.status}
                ElementTree.SubElement(test, "failure", failure)
            figures = [f"{name} {text}" for name, text in finding.figures.items() if text]
            ElementTree.SubElement(test, "system-out").text = ", ".join(figures)
        for method, faults in self.breaches.items():
            test = case(f"{method} contract")
            if faults:
                failure = {"message": one_line(_contract_note(method, faults)), "type": "contract"}
                ElementTree.SubElement(test, "failure", failure)

        suite.set("tests", str(len(suite)))
        suite.set("failures", str(len(suite.findall("*/failure"))))
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _contract_note(method: str, faults: list[str]) -> str:
    if not faults:
        return f"{method} meets the contract."
    return f"{method} breaches the contract. {'; '.join(faults)}."
