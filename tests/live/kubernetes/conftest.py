import pytest

from live.kubernetes.harbour import harbour
from playground.kubelet import kubelet
from playground.kubernetes import control_plane, installed


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """One control plane for all tests, with no nodes at first."""
    if not installed():
        pytest.skip("Kubernetes is not in the playground: run `make test-live`")
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as plane, kubelet(plane) as plane.kubelet:
        yield plane


@pytest.fixture(scope="module")
def whole_harbour(tmp_path_factory):
    if not installed():
        pytest.skip("Kubernetes is not in the playground: run `make test-live`")
    with harbour(tmp_path_factory.mktemp("harbour")) as made:
        yield made
        made.stop_all()


@pytest.fixture
def port(whole_harbour):
    """The same, with a namespace of the test's own that has opted in."""
    whole_harbour.new_namespace()
    yield whole_harbour
    whole_harbour.clear()


@pytest.fixture
def no_servers_left(port):
    yield
    port.stop_all()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"kubernetes", "whole_harbour"} & {*item.fixturenames}:
            item.add_marker("live")
