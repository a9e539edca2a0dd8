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
    """Its first group is the matrices, and the others take Adam. Set `lr` on each before a step."""

    def __init__(self, matrices: Sequence[Tensor], others: Sequence[Sequence[Tensor]], weight_decay: float) -> None:
        super().__init__([{"params": group} for group in (matrices, *others)], {"lr": 0.0})
        self.weight_decay = weight_decay

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        matrices, *others = self.param_groups
        parameters, gradients = matrices["params"], [parameter.grad for parameter in matrices["params"]]
        aheads = torch._foreach_lerp(gradients, self._averaged(parameters, "momentum", gradients, _MOMENTUM), _MOMENTUM)
        torch._foreach_mul_(parameters, 1 - matrices["lr"] * self.weight_decay)
        torch._foreach_add_(parameters, [_orthogonalised_kernel(ahead) for ahead in aheads], alpha=-matrices["lr"])

        for group in others:
            parameters, gradients = group["params"], [parameter.grad for parameter in group["params"]]
            momenta = self._averaged(parameters, "momentum", gradients, _MOMENTUM)
            squares = self._averaged(parameters, "squares", torch._foreach_mul(gradients, gradients), _SQUARES_DECAY)
            spreads = torch._foreach_add(torch._foreach_sqrt(squares), 1e-8)
            torch._foreach_addcdiv_(parameters, momenta, spreads, value=-group["lr"])

    def _averaged(self, parameters: list[Tensor], slot: str, values: Sequence[Tensor], decay: float) -> list[Tensor]:
        """Running means. They start from zero uncorrected, which the schedule's warm-up makes up for."""
        for parameter in parameters:
            if slot not in self.state[parameter]:
                self.state[parameter][slot] = torch.zeros_like(parameter)
        means = [self.state[parameter][slot] for parameter in parameters]
        torch._foreach_lerp_(means, list(values), 1 - decay)
        return means


def _orthogonalised_kernel(kernel: Tensor) -> Tensor:
    last = kernel.movedim(1, -1)  # with channels last, a kernel is a matrix without a copy
    return orthogonalised(last.flatten(1)).reshape(last.shape).movedim(-1, 1)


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
