"""With mocks in place of Ray's processes, so that nothing starts and no address is contacted."""

import os
import tomllib
from unittest import mock

import pytest
import ray
from ray._private.node import Node

from pyrec.serve.cluster.local_ray import CHECKED_RAY
from pyrec.serve.cluster.shards import connect
from tests.recommender.support import ROOT, output_of


@pytest.fixture(autouse=True)
def init():
    with mock.patch.dict(os.environ), mock.patch("ray.shutdown"), mock.patch("ray.init", autospec=True) as init:
        yield init


def starts_an_api_server():
    """Run Ray's own start of a head node, on a mock."""
    node = mock.MagicMock(_gcs_address=None, _gcs_client=None)
    node.get_log_file_names.return_value = None, None
    node.start_api_server = lambda **options: Node.start_api_server(node, **options)
    with mock.patch("ray._private.services.start_api_server", return_value=(None, None)) as launch:
        Node.start_head_processes(node)
    return launch.called


def test_a_local_ray_starts_nothing_that_looks_outside(init):
    seen = {}
    init.side_effect = lambda *_, **__: seen.update(os.environ, api_server=starts_an_api_server())
    with connect(None, 2):
        assert seen["api_server"] is False
        assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
        assert init.call_args.args == ("local",)
        assert init.call_args.kwargs["include_dashboard"] is False
        assert init.call_args.kwargs["resources"] == {"TPU": 0}
        assert starts_an_api_server()  # so the patch is what prevents it, and it has been undone


@pytest.mark.parametrize("version", ["2.60.1", "2.610.0", "3.0.0"])
def test_an_unchecked_ray_is_not_started_but_may_be_joined(init, monkeypatch, version):
    monkeypatch.setattr(ray, "__version__", version)
    with pytest.raises(RuntimeError, match=f"this is Ray {version}.*--ray-address"), connect(None, 2):
        pass
    init.assert_not_called()
    with connect("127.0.0.1:6379", 2):
        assert init.call_args.args == ("127.0.0.1:6379",)


def test_the_checked_ray_asks_for_a_token_by_default():
    os.environ.pop("RAY_AUTH_MODE", None)
    code = "import ray; print(ray._raylet.get_authentication_mode() == ray._raylet.AuthenticationMode.TOKEN)"
    assert output_of(code).strip() == "True"


def test_the_extra_installs_the_checked_ray():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"ray=={CHECKED_RAY}.*" in project["optional-dependencies"]["ray"]
