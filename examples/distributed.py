"""Trains with a plugin's op under DistributedDataParallel.

torchrun --nproc-per-node 2 examples/distributed.py build/examples/plugins
"""

import argparse
from pathlib import Path

import numpy as np
import tlops.torch
import torch
import torch.distributed as distributed


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(64, 32)
        self.scores = torch.nn.Linear(32, 10)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = torch.ops.tl_acme.snake(self.hidden(images), alpha=2.0)
        scores: torch.Tensor = self.scores(features)
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugins", help="a folder that has the acme plugin")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--gradients", metavar="FILE", help="where to save the last step's")
    args = parser.parse_args()

    tlops.torch.load(args.plugins)
    distributed.init_process_group("gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    with np.load(Path(__file__).with_name("digits.npz")) as digits:
        share = slice(rank, len(digits["labels"]) // ranks * ranks, ranks)
        images = torch.from_numpy(digits["images"][share]).flatten(1).float()
        labels = torch.from_numpy(digits["labels"][share]).long()

    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(Classifier())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(1, args.steps + 1):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        if rank == 0 and step % 50 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
    if rank == 0 and args.gradients:
        torch.save([weight.grad for weight in model.parameters()], args.gradients)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
