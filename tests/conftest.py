import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real rating data; tests that need it skip without it."""
    folder = os.environ.get("STAGEREC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("STAGEREC_DATA does not name a folder")
    return Path(folder)
