"""Table files as people and programs saved them: the test files of readxl, calamine and docling."""

import os
from pathlib import Path

import pytest


def public_files(*suffixes):
    """Return the files with these extensions, or skip the test."""
    folder = os.environ.get("TABLE_EVALS_FILES")
    if not folder:
        pytest.skip("TABLE_EVALS_FILES does not name a folder of public table files")
    found = sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in suffixes)
    assert found, f"{folder} holds no file of the types {suffixes}"
    return found
