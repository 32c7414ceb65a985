"""examples/classifier.cpp in eager PyTorch. Its arguments are the epochs and the threads."""

import gzip
import sys

import torch
from torch import nn

FOLDER = "/usr/share/datasets/fashion-mnist"


def read(name: str, header: int) -> torch.Tensor:
    with gzip.open(f"{FOLDER}/{name}-ubyte.gz") as file:
        return torch.frombuffer(bytearray(file.read()), dtype=torch.uint8, offset=header)


def main() -> None:
    epochs, threads = map(int, sys.argv[1:])
    torch.set_num_threads(threads)
    images, test_images = (
        read(f"{part}-images-idx3", 16).view(-1, 784) for part in ("train", "t10k")
    )
    labels, test_labels = (read(f"{part}-labels-idx1", 8).long() for part in ("train", "t10k"))
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    adam = torch.optim.Adam(model.parameters(), fused=True)
    for epoch in range(epochs):
        batches = torch.randperm(len(labels)).split(128)
        total = 0.0
        for step, rows in enumerate(batches):
            adam.param_groups[0]["lr"] = 0.002 * (1 - (epoch + step / len(batches)) / epochs)
            loss = nn.functional.cross_entropy(
                model(images.index_select(0, rows) / 255), labels[rows]
            )
            adam.zero_grad()
            loss.backward()
            adam.step()
            total += loss.item() * len(rows)
        with torch.no_grad():
            right = (model(test_images / 255).argmax(1) == test_labels).double().mean()
        print(
            f"epoch {epoch + 1}/{epochs}: loss {total / len(labels):.4f}, test accuracy {right:.2%}"
        )


if __name__ == "__main__":
    main()
