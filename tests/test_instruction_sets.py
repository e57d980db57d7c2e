"""Each compiled variant of the kernels passes the kernel tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from stagerec._kernels import INSTRUCTION_SET, INSTRUCTION_SETS


def python(instruction_set, *arguments):
    environment = os.environ | {"STAGEREC_INSTRUCTION_SET": instruction_set}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


# This process tests the remaining one itself.
@pytest.mark.parametrize("name", [name for name in INSTRUCTION_SETS if name != INSTRUCTION_SET])
def test_the_kernel_tests_pass(name):
    loaded = python(name, "-c", "from stagerec._kernels import solve; print(solve.__name__)")
    assert loaded.stdout.strip().endswith(f"solve_{name}"), loaded.stderr
    tests = Path(__file__).parent
    folders = [tests / "kernels", tests / "members" / "hybrid" / "test_bundle.py"]
    result = python(name, "-m", "pytest", "-q", "-p", "no:cacheprovider", *folders)
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_unknown_instruction_set_is_refused():
    assert "this machine runs" in python("mmx", "-c", "import stagerec._kernels").stderr
