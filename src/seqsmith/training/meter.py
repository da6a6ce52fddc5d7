"""Averages over the steps since the last report."""

from dataclasses import dataclass

from seqsmith.training.update import Update


@dataclass
class Meter:
    nll: float = 0.0
    objective: float = 0.0
    gradient_norm: float = 0.0
    tokens: int = 0
    steps: int = 0
    seconds: float = 0.0

    def add(self, update: Update, seconds: float) -> None:
        self.seconds += seconds
        if not update.skipped:
            self.nll += update.nll
            self.objective += update.objective
            self.gradient_norm += update.gradient_norm
            self.tokens += update.tokens
            self.steps += 1

    def means(self) -> dict[str, float]:
        if not self.steps:
            return {}
        return {
            "loss": round(self.nll / self.tokens, 6),
            "objective": round(self.objective / self.tokens, 6),
            "gradient_norm": round(self.gradient_norm / self.steps, 4),
            "tokens_per_second": round(self.tokens / self.seconds, 1),
        }
