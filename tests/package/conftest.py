import importlib
import sys

import pytest


@pytest.fixture(scope="session")
def lakegate(site):
    sys.path.insert(0, str(site))
    return importlib.import_module("lakegate")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
