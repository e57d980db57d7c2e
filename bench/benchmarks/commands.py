"""The command, each time in a new process."""

import subprocess
import sys

from .common import SIZES
from .data import write_files

COMMANDS = {
    "fit": "{size}.csv -o {size}.model",
    "evaluate": "{size}.csv",
    "predict": "{size}.model {size}-test.csv",
    "explain": "{size}.model {size}-test.csv",
    "recommend": "{size}.model",
}


def python(arguments):
    subprocess.run([sys.executable, *arguments.split()], check=True, capture_output=True)


class Start:
    param_names = ("arguments",)
    params = (["-c __import__('stagerec')", "-m stagerec --help", "-m stagerec demo"],)

    def time_it(self, arguments):
        python(arguments)


class Commands:
    param_names, params = ("size", "command"), (list(SIZES), list(COMMANDS))
    rounds, repeat, warmup_time = 1, (1, 3, 5.0), 0

    def setup_cache(self):
        write_files()
        for size in SIZES:
            self.time_it(size, "fit")

    def time_it(self, size, command):
        python(f"-m stagerec {command} {COMMANDS[command].format(size=size)}")
