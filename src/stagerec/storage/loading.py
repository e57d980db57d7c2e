"""Loading saved models."""

from importlib import import_module
from pkgutil import walk_packages

from .. import blend, members, paper
from ..model import Model
from .archive import FilePath, read_archive


def load(path: FilePath) -> Model:
    """Read a model that `Model.save` wrote. The file cannot run code.

    The class of a custom member must be defined or imported first.

    Raises
    ------
    ValueError
        If the file is not a model file, is truncated or altered, or has a newer format.
    """
    for package in (members, blend, paper):  # defining a class is what lets a file name it
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    model = read_archive(path)
    if not isinstance(model, Model):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a model")
    return model
