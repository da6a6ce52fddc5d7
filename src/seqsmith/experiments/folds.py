"""Cut a run's rows into folds, so that each row can be put to a model that did not see it."""

import numpy as np

from seqsmith.findings import UserError


def fold_numbers(keys: np.ndarray, count: int) -> np.ndarray:
    """For each row, its fold from 0. Rows with the same key share one, and the folds are as equal as that allows."""
    _, group_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        message = f"The data has only {len(sizes)} different sources or groups, too few for {count} folds."
        raise UserError("too-few-pairs", message, "Ask for fewer folds, or add more pairs.")
    folds, loads = np.empty(len(sizes), dtype=np.int64), [0] * count
    for group in np.argsort(-sizes, kind="stable").tolist():
        folds[group] = lightest = loads.index(min(loads))
        loads[lightest] += int(sizes[group])
    return folds[group_of]
