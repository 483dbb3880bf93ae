import pytest

from tests.clients.install.projects import commit, git


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "Ann's app [1]"
    (folder / "src/deep").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def repository(project):
    git("init")
    commit()
    return project
