"""Many small images go to `graph-distill`, if diffusion does well on their edges."""

from fewlabel.auto.learner import StandaloneLearner
from fewlabel.auto.samples import trial_rows
from fewlabel.auto.task import Solution, Task
from fewlabel.errors import has_torch
from fewlabel.runtime.progress import stage


class ImageNetwork(StandaloneLearner):
    name = "graph-distill"

    def applies(self, task: Task) -> bool:
        return task.has_pixels and has_torch()

    def solve(self, task: Task) -> Solution | None:
        """None if diffusion does not suit the images, or the network had too little time."""
        # These load PyTorch, which tables never wait for.
        from fewlabel.auto.learners.small_images import CalibratedDistiller, GraphTrial
        from fewlabel.methods.graph.graph_distill import GraphDistill

        with stage("Trying diffusion"):
            trial = GraphTrial(task.x, task.codes, task.groups, trial_rows(task.codes), task.seed)
        if not trial.is_promising():
            return None
        left = task.time_budget and max(task.time_budget - task.seconds_spent, 0.1)
        method = GraphDistill(
            time_budget=left, scale=False, device=task.device, random_state=task.seed
        )
        network = CalibratedDistiller(task.x, task.codes, trial, method)
        if not network.has_learned:
            return None
        guesses, weights = network.label_distributions(), {self.name: 1.0}
        return Solution(network, guesses, weights, trial.held_out, trial.rows, network.changed)
