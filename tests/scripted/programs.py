"""Programs outside Python that some tests need. `make test` installs them where it can without sudo."""

import shutil

import pytest


def require_programs(*names):
    """Skip the running test unless every one of them is on the PATH."""
    if missing := [name for name in names if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
