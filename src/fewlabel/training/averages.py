"""Running averages, of weights and of statistics, that suit a run of any length."""

from torch import Tensor, nn

from fewlabel.training.exchange import average_over_processes


def running_decay(decay: float, number: int) -> float:
    """`decay`, capped so that an average spans at most about the last tenth of the steps so far."""
    return min(decay, number / (number + 10))


class RunningMean(nn.Module):
    def __init__(self, start: Tensor, decay: float) -> None:
        super().__init__()
        self.mean, self.decay = nn.Buffer(start), decay

    def forward(self, value: Tensor, number: int) -> Tensor:
        """The mean, once the value of step `number` is in it."""
        average_over_processes([value := value.clone()])
        return self.mean.lerp_(value, 1 - running_decay(self.decay, number)).clone()
