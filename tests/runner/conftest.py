import os

import pytest

from projects import Project, environment
from quick_project import with_one_input


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def quick(tmp_path, monkeypatch):
    for name in os.environ.keys() - environment().keys():
        monkeypatch.delenv(name)
    return with_one_input(tmp_path / "my project")
