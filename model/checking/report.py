"""What `heedmap.check` returns."""

from dataclasses import dataclass

from model.recording.findings import Problem, listed


class Untestable(Exception):
    """An experiment that cannot be made on this module and input. The message says why."""


@dataclass(frozen=True, repr=False)
class Report:
    problems: tuple[Problem, ...]
    checked: tuple[str, ...]  # the checks that ran, whatever they found
    skipped: dict[str, str]  # each of the others, with the reason

    @property
    def passed(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.passed  # or `assert heedmap.check(...)` could never fail

    def __repr__(self) -> str:
        lines = [f"[{problem.code}] {problem}" for problem in self.problems] or ["Passed."]
        lines.append(f"Checked: {listed(self.checked or ['nothing'])}.")
        lines += [f"Not checked: {name}. {reason}" for name, reason in self.skipped.items()]
        return "\n".join(lines)
