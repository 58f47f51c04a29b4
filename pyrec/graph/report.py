"""What was tried, how it did, and where the time went."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """A candidate, or work that candidates share."""

    name: str
    seconds: float = 0.0
    accuracy: float | None = None  # out of fold
    weight: float = 0.0  # in the ensemble
    splits: int = 0  # how many cross-validations it finished
    note: str = ""  # why its library could not be loaded


@dataclass(frozen=True)
class Report:
    steps: tuple[Step, ...]
    validation_accuracy: float | None  # None if no candidate was validated
    seconds: float

    def __str__(self) -> str:
        width = max(len(step.name) for step in self.steps)
        lines = [f"{'Step':{width}}  Seconds  Validation  Weight  Splits"]
        for step in self.steps:
            result = "" if step.accuracy is None else f"{step.accuracy:12.1%}{step.weight:8.2f}{step.splits:8}"
            lines.append(f"{step.name:{width}}{step.seconds:9.2f}{result}")
        lines += dict.fromkeys(step.note for step in self.steps if step.note)
        if self.validation_accuracy is None:
            return "\n".join([*lines, f"No model was validated in {self.seconds:.1f} s; the answer is a plain vote."])
        return "\n".join([*lines, f"Validation accuracy {self.validation_accuracy:.1%}, in {self.seconds:.1f} s."])
