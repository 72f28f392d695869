import pytest

from playground.kubelet import kubelet
from playground.kubernetes import control_plane, installed


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """One control plane for all tests, with no nodes at first."""
    if not installed():
        pytest.skip("Kubernetes is not in the playground: run `make test-live`")
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as plane, kubelet(plane) as plane.kubelet:
        yield plane


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "kubernetes" in item.fixturenames:
            item.add_marker("live")
