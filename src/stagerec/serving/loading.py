"""Opening a saved model."""

from ..storage.container import FilePath
from ..storage.files import read_model
from .recommender import Recommender
from .state import ModelState


def load(path: FilePath, *, mmap: bool | None = None) -> Recommender:
    """Read a model that `save` or `export` wrote. The file cannot run code.

    The class of a custom member must be defined or imported first.

    Parameters
    ----------
    path : str or path
    mmap : bool, optional
        Map the file's arrays instead of reading them, so that processes share them; by default
        only those of a serving file. The file must then not be changed in place. `save` and
        `export` replace a file, which is safe.

    Raises
    ------
    ValueError
        If the file is not a model file, is truncated or altered, or has a newer format.
    """
    model, state = read_model(path, mmap)
    if not (isinstance(model, Recommender) and isinstance(state, ModelState)):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a model")
    return model.with_state(state)
