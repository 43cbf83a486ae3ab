"""Opening a saved model of either kind."""

from pathlib import Path

import latentome as lt
from latentome.store.folders import PathLike
from latentome.store.models import open_model


def load(path: PathLike, *, device: str = "auto", n_threads: int | None = None) -> "lt.SISUA | lt.VQRIM":
    """Open a saved model. One that was fitted on one device loads on any other.

    Parameters
    ----------
    path
        The folder that `save` wrote.
    device
        "auto", "cpu" or "cuda".
    n_threads
        By default one for each core, up to 8.

    Returns
    -------
    SISUA or VQRIM
    """
    saved = open_model(Path(path))
    # The package imports a model only when it is asked for, and each brings libraries that the other does without.
    return getattr(lt, saved.kind).restored(saved, device=device, n_threads=n_threads)
