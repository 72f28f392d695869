import pytest
import yaml

from playground import slurm as playground
from slackwater.live.config import load_config


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "running_slurm" in item.fixturenames:
            item.add_marker("live")


@pytest.fixture(scope="session")
def running_slurm(tmp_path_factory):
    if not playground.installed():
        pytest.skip("Slurm is not unpacked. Run: PYTHONPATH=tests python -m playground.slurm install")
    with playground.slurm(tmp_path_factory.mktemp("slurm"), qos=["flexible"]) as cluster:
        yield cluster


@pytest.fixture
def slurm(running_slurm, monkeypatch):
    """An idle cluster with no plugin, which this process and its children reach."""
    for name in ("PATH", "LD_LIBRARY_PATH", "SLURM_CONF"):
        monkeypatch.setenv(name, running_slurm.env[name])
    yield running_slurm
    running_slurm.set_plugin(playground.NO_PLUGIN)
    running_slurm.cancel_all()


@pytest.fixture
def configure(tmp_path):
    """Writes live.yaml, and gives it as read."""

    def configure(**keys):
        document = {
            "sites": [{"name": "home", "grid": "grid.csv"}],
            "slurm": {"partitions": "green", "qos": "Flexible", "poll": "1s", "grace": "1min"},
        }
        (tmp_path / "live.yaml").write_text(yaml.safe_dump(document | keys))
        return load_config(tmp_path / "live.yaml")

    return configure


@pytest.fixture
def config(configure):
    return configure()
