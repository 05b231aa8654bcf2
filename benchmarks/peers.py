"""The papers' networks in PyTorch, on one thread. Stock Keras is slower, and is timed in `stock`."""

from typing import Any, NamedTuple

import numpy as np

from tfasc.runtime import has_bfloat16


class Fold(NamedTuple):
    features: str  # A .npy file of [recordings, steps, dims].
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray
    kind: str
    epochs: int


def _arrays(fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = np.load(fold.features)
    x = (x - x[fold.train].mean(axis=(0, 1))) / (x[fold.train].std(axis=(0, 1)) + 1e-6)
    steps = (
        np.arange(0, x.shape[1] - 127, 64)[:, None] + np.arange(128)
        if fold.kind == "lstm"
        else np.arange(x.shape[1])[None]
    )
    train, test = (x[side][:, steps].reshape(-1, steps.shape[1], x.shape[2]) for side in (fold.train, fold.test))
    return train, np.repeat(fold.labels[fold.train], len(steps)), test


def in_torch(fold: Fold) -> np.ndarray:
    """The posteriors of the test clips. It trains in bfloat16 where the processor has it."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    x, y, test = (torch.from_numpy(np.ascontiguousarray(array)) for array in _arrays(fold))
    classes, is_lstm = int(y.max()) + 1, fold.kind == "lstm"
    recurrent: list[Any]
    if is_lstm:
        recurrent = [nn.LSTM(x.shape[2], 128, batch_first=True)]
        dense = [layer for _ in range(2) for layer in (nn.Linear(128, 128), nn.ReLU(), nn.Dropout(0.5))]
        head = nn.Sequential(*dense, nn.Linear(128, classes))
    else:
        recurrent = [nn.GRU(x.shape[2], 120, batch_first=True), nn.GRU(120, 60, batch_first=True)]
        head = nn.Sequential(nn.Dropout(0.1), nn.Linear(60, classes))
    model = nn.ModuleList([*recurrent, head])

    def forward(clips: Any) -> Any:
        for depth, layer in enumerate(recurrent):
            clips = layer(nn.functional.dropout(clips, 0.1, model.training) if depth else clips)[0]
        return head(clips[:, -1])

    optimizer = torch.optim.Adam(model.parameters(), 1e-3 if is_lstm else 2e-4, weight_decay=2e-4 * is_lstm, fused=True)
    mixed = has_bfloat16()
    x = x.bfloat16() if mixed else x
    for _ in range(fold.epochs):
        for batch in torch.randperm(len(x)).split(64 if is_lstm else 32):
            optimizer.zero_grad()
            with torch.autocast("cpu", enabled=mixed):
                loss = nn.functional.cross_entropy(forward(x[batch]), y[batch].long())
            loss.backward()
            optimizer.step()
    model.eval()
    with torch.no_grad():
        return torch.cat([forward(part).softmax(1) for part in test.split(256)]).numpy()
