"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn
from tqdm import tqdm

from pathotyper.errors import InputRejected
from pathotyper.models.bundles.folder import require_unused

Net = TypeVar("Net", bound=nn.Module)

CHECKPOINT_FILE = "checkpoint.pt"
"""In the folder of the bundle to come."""

_CHECKPOINT_SECONDS = 60
_WARMUP_SHARE = 0.04


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    pretrained_rate: float = 0.1
    """Parameters below an attribute named `pretrained` learn at this share of the rate."""
    course: str = ""
    """Stands for the data and options, so that no other run goes on from this one's checkpoint."""

    def rate_share(self, step: int) -> float:
        """Return the share of the learning rate at a step.

        It rises linearly, and then falls to zero along a cosine.
        """
        warm = min(1.0, (step + 1) / (_WARMUP_SHARE * self.steps))
        return warm * (1 + math.cos(math.pi * step / self.steps)) / 2


def require_resumable(out: Path) -> None:
    """Refuse a folder that holds anything but an interrupted run."""
    require_unused(out, CHECKPOINT_FILE, f"{CHECKPOINT_FILE}.partial")


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    network: Net, batch_loss: Callable[[], Tensor], schedule: Schedule, checkpoint: Path
) -> Net:
    """Minimise `batch_loss`, which draws a batch on `training_device()` and runs `network` on it.

    A run that finds its checkpoint goes on from there. Returns the network, in evaluation mode.
    """
    network.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule)
    done = _resume(network, optimiser, schedule, checkpoint)
    torch.manual_seed(done)
    torch.backends.cudnn.benchmark = True
    network.train()
    steps = range(done, schedule.steps)
    progress = tqdm(steps, initial=done, total=schedule.steps, unit="step", mininterval=2)
    saved_at = time.monotonic()
    for step in progress:
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * schedule.rate_share(step)
        loss = batch_loss()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        if step % 50 == 0:  # reading the loss makes the CPU wait for the GPU
            progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS or step + 1 == schedule.steps:
            _save(network, optimiser, step + 1, schedule, checkpoint)
            saved_at = time.monotonic()
    return network.eval()


def half_precision() -> torch.autocast:
    """Run a network in bfloat16 on a GPU. Augmentation and losses stay outside, in float32."""
    return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_available())


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        share = schedule.pretrained_rate if "pretrained." in name else 1.0
        decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
        groups.setdefault((schedule.learning_rate * share, decay), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": p, "peak_lr": lr, "weight_decay": decay} for (lr, decay), p in groups.items()],
        fused=torch.cuda.is_available(),
    )


def _save(
    network: nn.Module, optimiser: torch.optim.Optimizer, done: int, schedule: Schedule, path: Path
) -> None:
    state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    torch.save(state | {"done": done, "steps": schedule.steps, "course": schedule.course}, partial)
    partial.replace(path)


def _resume(
    network: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule, path: Path
) -> int:
    if not path.exists():
        return 0
    try:
        state = torch.load(path, map_location=training_device(), weights_only=True)
        steps, course = state["steps"], state["course"]
    except Exception:  # the zip reader, the unpickler and a foreign layout each have their own
        raise InputRejected(f"{path} is damaged, or another program's. Move it away.") from None
    if steps != schedule.steps:
        raise InputRejected(
            f"{path} is from a run of {steps} steps. Ask for as many, or delete it."
        )
    if course != schedule.course:
        raise InputRejected(f"{path} is from a run on other data or options. Delete it to go on.")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    return int(state["done"])
