"""Mini-batches with template dropout, which keeps a model from relying on any one template."""

from collections.abc import Iterator, Sequence

import numpy as np

DROPOUT = 0.3
_BATCH_SIZE = 20


def sample_minibatches(
    templates: np.ndarray, epoch_orders: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the retained templates and at most `_BATCH_SIZE` sentence indices per mini-batch.

    `epoch_orders` has the sentence indices of each epoch. Each template is dropped with probability
    `DROPOUT`.
    """
    rng = np.random.default_rng(len(epoch_orders))
    for order in epoch_orders:
        for sentences in np.array_split(order, len(order) // _BATCH_SIZE + 1):
            yield templates[rng.random(len(templates)) >= DROPOUT], sentences
