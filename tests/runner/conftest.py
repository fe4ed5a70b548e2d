import pytest

from in_process import with_one_input
from projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def quick(tmp_path):
    return with_one_input(tmp_path / "my project")
