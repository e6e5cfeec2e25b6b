"""The step count, early-stopping state and loss log, which a checkpoint stores for exact resuming."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Row = dict[str, float]


@dataclass
class Progress:
    step: int = 0
    checked: int = 0  # the step of the last validation
    best: float | None = None  # validation loss
    best_step: int = 0
    stale: int = 0  # validations since the best
    model: str = ""  # the identity of the best model, which `Saver` fills in
    rows: list[Row] = field(default_factory=list)  # the log
    sums: Row = field(default_factory=dict)  # of the training losses since the last row

    def finished(self, steps: int, patience: int) -> bool:
        return self.checked >= steps or self.stale >= patience

    def due(self, step: int, check_every: int, steps: int) -> bool:
        """Whether a validation must follow `step`."""
        return step > self.checked and (step % check_every == 0 or step >= steps)

    def count(self, losses: Mapping[str, float]) -> None:
        self.step += 1
        self.sums = {name: self.sums.get(name, 0.0) + loss for name, loss in losses.items()}

    def close_row(self) -> None:
        """Logs the mean training losses since the last row."""
        if self.sums:
            steps = self.step - (self.rows[-1]["step"] if self.rows else 0)
            self.rows.append({"step": self.step, **{f"train/{name}": sum_ / steps for name, sum_ in self.sums.items()}})
            self.sums = {}

    def record_validation(self, losses: Mapping[str, float], monitor: str) -> None:
        """Without validation, the latest model always counts as the best."""
        self.close_row()
        self.rows[-1] |= {f"validation/{name}": loss for name, loss in losses.items()}
        self.checked = self.step
        loss = losses[monitor] if losses else None
        if loss is not None and self.best is not None and loss >= self.best:
            self.stale += 1
        else:
            self.best, self.best_step, self.stale = loss, self.step, 0
