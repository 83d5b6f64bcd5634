"""Finished batches are kept on disk, so that an interrupted study goes on where it stopped."""

import pickle

BATCH = 100


def load_or_compute(path, compute):
    """Return what is pickled at `path`, after storing `compute()` there if it is missing."""
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())
