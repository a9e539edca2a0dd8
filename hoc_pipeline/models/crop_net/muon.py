"""Muon for the hidden weight matrices and Adam for the rest, as one optimiser.

PyTorch's own Muon refuses convolutions, and always works in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9
_SQUARES_DECAY = 0.99
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's quintic, which pushes singular values towards 1
_NEWTON_SCHULZ_STEPS = 4


class Muon(torch.optim.Optimizer):
    """Its two groups are the matrices and the others. Set `lr` on each before a step."""

    def __init__(self, matrices: Sequence[Tensor], others: Sequence[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": matrices}, {"params": others}], {"lr": 0.0})
        self.weight_decay = weight_decay

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        matrices, others = self.param_groups
        for parameter in matrices["params"]:
            momentum = self._averaged(parameter, "momentum", parameter.grad, _MOMENTUM)
            # With channels last, a kernel is a matrix without a copy.
            ahead = parameter.grad.lerp(momentum, _MOMENTUM).movedim(1, -1)
            update = orthogonalised(ahead.flatten(1)).reshape(ahead.shape).movedim(-1, 1)
            parameter.mul_(1 - matrices["lr"] * self.weight_decay).add_(update, alpha=-matrices["lr"])
        for parameter in others["params"]:
            momentum = self._averaged(parameter, "momentum", parameter.grad, _MOMENTUM)
            squares = self._averaged(parameter, "squares", parameter.grad.square(), _SQUARES_DECAY)
            parameter.addcdiv_(momentum, squares.sqrt().add_(1e-8), value=-others["lr"])

    def _averaged(self, parameter: Tensor, slot: str, value: Tensor, decay: float) -> Tensor:
        """A running mean. It starts from zero uncorrected, which the schedule's warm-up makes up for."""
        state = self.state[parameter]
        if slot not in state:
            state[slot] = torch.zeros_like(parameter)
        return state[slot].lerp_(value, 1 - decay)


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular vectors kept and its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-12)
    # Each step multiplies x by a polynomial of its Gram matrix. Kernels are wide, so the steps are taken on that alone.
    gram, identity = x @ x.T, torch.eye(len(x), device=x.device)
    product = step = torch.addmm(a * identity + b * gram, gram, gram, alpha=c)
    for _ in range(_NEWTON_SCHULZ_STEPS - 1):
        gram = step @ gram @ step
        step = torch.addmm(a * identity + b * gram, gram, gram, alpha=c)
        product = step @ product
    return product @ x
