"""ABMIL beside torchmil's, with the same network, optimiser, held-out share and epochs.

torchmil runs at the batch size that is fastest for it, both through its own Trainer and through a bare
loop. milrun runs at that batch size, and its time is that of the whole `fit`.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import milrun
from benchmarks.measuring import print_table, timed, verdict
from benchmarks.peer_packages import PYTHON_PEERS
from milrun.methods.core.hold_outs import set_aside
from milrun.methods.neural import METHODS

sys.path.append(str(PYTHON_PEERS))

# The encoder's widths and the attention's.
NETWORKS = {"torchmil's default": ((), 128), "milrun's default": ((256, 128, 64), 64)}
DEFAULTS = milrun.make_method("abmil")


@dataclass
class Task:
    name: str
    bags: list[np.ndarray]
    y: np.ndarray
    epochs: int
    batch_sizes: tuple[int, ...]
    target: float


def large_bags(count: int) -> tuple[list[np.ndarray], np.ndarray]:
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    bags = [rng.standard_normal((2_000, 512), dtype=np.float32) for _ in y]
    for bag, label in zip(bags, y, strict=True):
        bag[:100, :32] += 2 * label
    return bags, y


def fit_ours(task: Task, network: str, batch_size: int, epochs: int, device: str = "cpu") -> None:
    hidden, attention_width = NETWORKS[network]
    model = milrun.make_method("abmil", hidden=hidden, attention_width=attention_width, random_state=0)
    model.set_params(device=device, batch_size=batch_size, min_epochs=1, max_epochs=epochs, patience=epochs)
    assert model.fit(task.bags, task.y).n_epochs_ == epochs


def fit_peer(loop: Callable[..., None], task: Task, network: str, batch_size: int, epochs: int) -> None:
    from torchmil.data import collate_fn
    from torchmil.models import ABMIL

    hidden, attention_width = NETWORKS[network]
    widths, encoder = [task.bags[0].shape[1], *hidden], nn.Sequential()
    for inputs, outputs in zip(widths, hidden, strict=False):
        encoder.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(DEFAULTS.dropout)])
    model = ABMIL((widths[0],), attention_width, feat_ext=encoder)
    optimiser = torch.optim.AdamW(
        model.parameters(), DEFAULTS.learning_rate, weight_decay=DEFAULTS.weight_decay, fused=True
    )
    instances = torch.tensor(np.vstack(task.bags), dtype=torch.float32)
    instances = (instances - instances.mean(0)) / instances.std(0).clamp(min=1e-6)
    labels = torch.tensor(task.y)
    bags = [
        {"X": X, "Y": Y} for X, Y in zip(instances.split([len(b) for b in task.bags]), labels, strict=True)
    ]
    held_out = set_aside(task.y, np.arange(len(task.y)), DEFAULTS.validation_fraction, DEFAULTS._rng())
    learned, measured = (
        DataLoader(
            [bags[row] for row in np.flatnonzero(side)], batch_size, shuffle=True, collate_fn=collate_fn
        )
        for side in (~held_out, held_out)
    )
    loop(model, optimiser, learned, measured, epochs)


def bare_loop(model: Any, optimiser: Any, learned: Any, measured: Any, epochs: int) -> None:
    def loss(batch: Any) -> torch.Tensor:
        return sum(model.compute_loss(batch["Y"], batch["X"], batch["mask"])[1].values())

    for _ in range(epochs):
        model.train()
        for batch in learned:
            optimiser.zero_grad()
            loss(batch).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            float(sum(map(loss, measured)))


def trainer_loop(model: Any, optimiser: Any, learned: Any, measured: Any, epochs: int) -> None:
    from torchmil.utils import Trainer

    trainer = Trainer(model, optimiser, device="cpu", disable_pbar=True, verbose=False)
    trainer.train(epochs, learned, measured)


def comparison(task: Task, network: str) -> list[dict[str, Any]]:
    def run(fit: Callable[..., None], batch_size: int, epochs: int) -> float:
        return timed(lambda: fit(task, network, batch_size, epochs))[0]

    rows, ours = [], {}
    for name, loop in (("Trainer", trainer_loop), ("bare loop", bare_loop)):
        peer = partial(fit_peer, loop)
        run(peer, task.batch_sizes[-1], 1)  # imports, and the first use of each operation
        best = min(task.batch_sizes, key=lambda size, peer=peer: run(peer, size, task.epochs // 10))
        theirs = run(peer, best, task.epochs)
        ours[best] = ours.get(best) or run(fit_ours, best, task.epochs)
        rows.append(
            {
                "Data": task.name,
                "Network": network,
                "Epochs": task.epochs,
                "torchmil by": name,
                "Batch": best,
                "milrun (s)": f"{ours[best]:.3g}",
                "torchmil (s)": f"{theirs:.3g}",
                "Ratio": f"{theirs / ours[best]:.1f}",
                "Target": f"{task.target:g}: {verdict(theirs >= task.target * ours[best])}",
            }
        )
    return rows


def gpu_times(task: Task) -> dict[str, Any]:
    """Elapsed seconds of a whole fit with the default network and batch size."""
    row: dict[str, Any] = {"Data": task.name, "Epochs": task.epochs}
    for name, device, threads in (("1 core", "cpu", 1), ("8 cores", "cpu", 8), ("GPU", "cuda", 8)):
        torch.set_num_threads(threads)
        fit = partial(fit_ours, task, "milrun's default", DEFAULTS.batch_size, device=device)
        fit(1)
        started = time.perf_counter()
        fit(task.epochs)
        row[f"{name} (s)"] = f"{time.perf_counter() - started:.3g}"
    return row


def agreement(task: Task, method_id: str) -> dict[str, Any]:
    """Both devices train on every other bag, without dropout, whose random numbers would differ."""
    cpu, gpu = (
        milrun.make_method(method_id, dropout=0, device=device, random_state=0).fit(
            task.bags[::2], task.y[::2]
        )
        for device in ("cpu", "cuda")
    )
    on_cpu, on_gpu = (model.predict_proba(task.bags[1::2])[:, 1] for model in (cpu, gpu))
    moved = gpu.set_params(device="cpu").predict_proba(task.bags[1::2])[:, 1]
    return {
        "Method": method_id,
        "Largest gap in probability, trained apart": f"{np.abs(on_cpu - on_gpu).max():.1g}",
        "Same label": f"{np.mean((on_cpu > 0.5) == (on_gpu > 0.5)):.2f}",
        "Largest gap, same weights": f"{np.abs(moved - on_gpu).max():.1g}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="compare a CUDA GPU with the CPU instead")
    on_gpu = parser.parse_args().gpu
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    data, n_large = milrun.load_dataset("elephant"), 100 if on_gpu else 14
    elephant = Task("Elephant", data.bags, (data.y == data.positive_label) * 1, 100, (32, 64, 200), 5)
    large = Task(f"{n_large} bags of 2,000 x 512", *large_bags(n_large), 20, (1, 4), 1)
    if on_gpu:
        print(torch.cuda.get_device_name(), "with torch", torch.__version__)
        print_table([agreement(elephant, method_id) for method_id in METHODS])
        print_table([gpu_times(task) for task in (elephant, large)])
        return
    fit_ours(elephant, "milrun's default", 32, 1)
    for task in (elephant, large):
        print_table([row for network in NETWORKS for row in comparison(task, network)])


if __name__ == "__main__":
    main()
