"""The loop that trains the finder's networks, from nothing or further on a lab's own pictures."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from classifiers.training.loop import choose_device, half_precision

_WARM_UP_SHARE, _COOL_DOWN_SHARE = 0.01, 0.7


def fit_finder(
    network: nn.Module,
    batches: Iterator[Sequence[Tensor]],
    loss_of: Callable[..., Tensor],
    *,
    steps: int,
    learning_rate: float,
    after_step: Callable[[int, float], None],
    device: str | None = None,
) -> None:
    """Train a network in place.

    Parameters
    ----------
    batches
        Each is the pictures, and then what is known of them.
    loss_of
        Is given the network's answer, and the batch's parts after the pictures.
    after_step
        Is given the number of steps done, and the loss.
    """
    processor = choose_device(device)
    in_bfloat16 = half_precision(processor) == torch.bfloat16  # float16 would need its loss scaled
    network.to(processor, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [
        weight for name, weight in network.named_parameters() if weight.ndim > 1 and "head" not in name
    ]
    others = [weight for name, weight in network.named_parameters() if weight.ndim == 1 or "head" in name]
    optimisers = (
        _Muon(kernels, learning_rate, torch.bfloat16 if in_bfloat16 else torch.float32),
        torch.optim.AdamW(others, learning_rate / 2, weight_decay=0, fused=True),
    )

    def share_of_rate(step: int) -> float:
        return min((step + 1) / (_WARM_UP_SHARE * steps), 1, (steps - step) / (_COOL_DOWN_SHARE * steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, share_of_rate) for optimiser in optimisers]
    for step in range(1, steps + 1):
        pictures, *truth = (part.to(processor) for part in next(batches))
        with torch.autocast(processor.type, torch.bfloat16, enabled=in_bfloat16):
            raw = network(pictures)
        loss = loss_of(raw.float(), *truth)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        after_step(step, loss.item())
    network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are made orthogonal (Jordan et al. 2024), which needs far fewer of them.

    Torch's own takes no kernels, and always computes in bfloat16, which most processors only emulate.
    """

    def __init__(self, kernels: Iterable[Tensor], learning_rate: float, precision: torch.dtype) -> None:
        super().__init__(kernels, {"lr": learning_rate})
        self._precision = precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for kernel in group["params"]:
            momentum = (
                self.state[kernel].setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.08)
            )
            change = kernel.grad.lerp(momentum, 0.92).flatten(1)
            change = (change / (change.norm() + 1e-8)).to(self._precision)
            for _ in range(4):  # Newton-Schulz iteration
                gram = change @ change.T
                change = 3.4445 * change + (2.0315 * gram @ gram - 4.775 * gram) @ change
            kernel.mul_(1 - 0.05 * group["lr"]).sub_(change.view(kernel.shape), alpha=group["lr"])
