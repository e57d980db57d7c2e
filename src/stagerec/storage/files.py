"""Writing a model's parameters and fitted state to a file, and reading them from any version."""

from ..core.context import Learner
from ..core.records import Record
from .codec import Reader, Writer
from .container import FilePath, blaming_contents, read_container, write_container
from .migration import from_version_1


def write_model(model: Learner, state: Record, path: FilePath, mapped: bool = False) -> None:
    """`mapped` asks readers to map the file into memory unless told otherwise."""
    writer = Writer()
    header = {
        "mapped": mapped,
        "model": writer.encode(model, type(model).__name__),
        "state": writer.encode(state, "the fitted state"),
        "records": writer.records,
    }
    write_container(header, writer.arrays, path)


def read_model(path: FilePath, mmap: bool | None = None) -> tuple[object, object]:
    """The unfitted model and its state. ValueError for a file that `write_model` did not write."""
    version, header, arrays = read_container(path, mmap)
    with blaming_contents(path):
        if version == 1:
            return from_version_1(header["objects"], arrays)
        reader = Reader(header["records"], arrays)
        return reader.decode(header["model"]), reader.decode(header["state"])
