"""What the check found, as text, Markdown and JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from bayesbench.bench.report.wording import markdown, printable

type Kind = Literal["worse", "not comparable", "advisory", "better"]
type Key = tuple[str, str, str]

KINDS: tuple[Kind, ...] = ("worse", "not comparable", "advisory", "better")
# The key of a finding about the check as a whole.
WHOLE: Key = ("all cases", "", "")


@dataclass(frozen=True)
class Finding:
    """A finding about a whole case has an empty method and setting in its `key`."""

    kind: Kind
    key: Key
    what: str
    before: str
    after: str

    def __str__(self) -> str:
        case, method, setting = self.key
        where = f"{method} ({setting}) on {case}" if method else case
        return printable(f"{where}: {self.what}: {self.before} -> {self.after}")


@dataclass(frozen=True)
class Outcome:
    compared: Sequence[Key]
    findings: Sequence[Finding]

    @property
    def failed(self) -> bool:
        return any(finding.kind == "worse" for finding in self.findings)

    @property
    def headline(self) -> str:
        counts = Counter(finding.kind for finding in self.findings)
        verdict = "Regression" if self.failed else "No regression"
        if not self.compared:
            verdict = "Failed: nothing could be compared"
        tally = "".join(f", {kind}: {counts[kind]}" for kind in KINDS if counts[kind])
        return f"{verdict}. Rows compared: {len(self.compared)}{tally}."

    def _sections(self) -> dict[str, list[Finding]]:
        sections = {kind: [f for f in self.findings if f.kind == kind] for kind in KINDS}
        return {kind.capitalize(): found for kind, found in sections.items() if found}

    def text(self) -> str:
        lines = []
        for title, found in self._sections().items():
            lines += [f"{title}:", *(f"  {finding}" for finding in found), ""]
        return "\n".join([*lines, self.headline])

    def markdown(self) -> str:
        lines = ["## bayesbench check", "", self.headline]
        for title, found in self._sections().items():
            lines += ["", f"### {title}", "", "| case | method | setting | what | baseline | now |"]
            lines.append("|---" * 6 + "|")
            for finding in found:
                cells = (*finding.key, finding.what, finding.before, finding.after)
                lines.append(f"| {' | '.join(markdown(printable(cell)) for cell in cells)} |")
        return "\n".join(lines) + "\n"

    def junit(self) -> str:
        """A test for each row, and one for each case with a finding of its own."""
        by_key: dict[Key, list[Finding]] = {key: [] for key in self.compared}
        for finding in self.findings:
            by_key.setdefault(finding.key, []).append(finding)
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name="bayesbench check")
        for (case, method, setting), found in by_key.items():
            name = f"{method} ({setting})" if method else "model"
            test = ElementTree.SubElement(
                suite, "testcase", classname=printable(case), name=printable(name)
            )
            for kind, tag in (("worse", "failure"), ("not comparable", "skipped")):
                if message := "; ".join(str(f) for f in found if f.kind == kind):
                    ElementTree.SubElement(test, tag, message=message)
                    break
            if found:
                output = ElementTree.SubElement(test, "system-out")
                output.text = "\n".join(f"{finding.kind}: {finding}" for finding in found)
        for total, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped")):
            suite.set(total, str(len(suite.findall(path))))
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="unicode") + "\n"
