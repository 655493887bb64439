import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's networks and data, which are not part of the project."""
    folder = Path(os.environ.get("ODDSMITH_SHARED", ROOT.parent / "shared"))
    if not (folder / "bnlearn").is_dir():
        pytest.skip("no reference files: set ODDSMITH_SHARED to their folder")
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder, made the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, monkeypatch):
    """Run the command in this process: `run("query", "sprinkler", "--json").json`."""
    from oddsmith_cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["oddsmith", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    return run
