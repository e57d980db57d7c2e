"""The `stagerec` command. Nothing heavy is imported until the arguments have been parsed."""

import argparse
import errno
import gc
import io
import logging
import os
import platform
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import NoReturn

from . import compare, demo, evaluate, fitting, model_files, serving, study
from .output import printable
from .reading import in_flags

# Each entry takes its parser, adds arguments and returns the function to run.
COMMANDS = [
    demo.demo,
    evaluate.evaluate,
    compare.compare,
    fitting.fit,
    serving.predict,
    serving.recommend,
    serving.explain,
    model_files.update,
    model_files.export,
    model_files.info,
    study.reproduce,
]
FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"stagerec: error: {printable(message)} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print("stagerec", version("stagerec"))
        parser.exit()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(in_flags(super().format(record)))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    args = _parse(sys.argv[1:] if arguments is None else arguments)
    _spare_address_space()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logger, handler = logging.getLogger("stagerec"), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    level = logger.level
    logger.setLevel(logging.WARNING if args.quiet else logging.INFO)
    logger.addHandler(handler)
    try:
        if arguments is None:  # the process is ours
            _import_libraries()
        with _stdin_as_file(args):
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("stagerec: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (ValueError, OSError, MemoryError, ImportError) as error:
        if _is_closed_pipe(error):
            # Python flushes stdout once more on exit, which must not fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return PIPE_CLOSED
        print(f"stagerec: error: {printable(_one_line(error))}", file=sys.stderr)
        return FAILED
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0


@contextmanager
def _stdin_as_file(args: argparse.Namespace) -> Iterator[None]:
    """Put a copy of standard input in the place of "-", since readers go through a file twice."""
    given = {k: v if isinstance(v, list) else [v] for k, v in vars(args).items()}
    names = [name for name, values in given.items() for value in values if value == "-"]
    if not names:
        yield
        return
    if len(names) > 1 or names[0] in ("output", "out", "report"):
        raise ValueError("- stands for standard input, which can be read once and not written")
    with TemporaryDirectory() as folder:
        path, value = os.path.join(folder, "stdin"), getattr(args, names[0])
        with open(path, "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        setattr(args, names[0], path if value == "-" else [path if x == "-" else x for x in value])
        args.from_stdin = names[0]
        try:
            yield
        except ValueError as error:
            raise ValueError(str(error).replace(path, "standard input")) from None


def _import_libraries() -> None:
    """Their many objects live to the end, so the collector need not walk them again and again."""
    gc.disable()
    import_module("stagerec.serving.recommender")
    gc.freeze()
    gc.enable()


def _spare_address_space() -> None:
    """Under `ulimit -v`, keep Arrow from its own allocator, which reserves a gigabyte at once."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="stagerec",
        description="Recommend items from clicks, purchases or ratings, and predict ratings.",
        epilog="Start with 'stagerec demo'. Results go to stdout, and messages to stderr.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        text = (command.__doc__ or "").replace("\n    ", "\n")
        inner = commands.add_parser(
            command.__name__,
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        inner.add_argument(
            "-q", "--quiet", action="store_true", help="print only results and errors"
        )
        inner.set_defaults(run=command(inner), from_stdin=None)
    if arguments and arguments[0] in commands.choices:
        # So that options may stand between files, which argparse allows only without subcommands.
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def _is_closed_pipe(error: Exception) -> bool:
    if platform.system() == "Windows" and isinstance(error, OSError) and not error.filename:
        return error.errno in (errno.EINVAL, errno.EPIPE)
    return isinstance(error, BrokenPipeError)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = in_flags(" ".join(str(error).splitlines()))
    if isinstance(error, MemoryError):
        return f"out of memory: {message}" if message else "out of memory"
    return message
