"""Start a Ray that stays on loopback and contacts nothing else. This is pyrec's only use of Ray's private API.

With the dashboard and usage reports off, Ray still starts its API server, which asks cloud metadata services where it
runs. No option prevents that, so the method that starts it is patched out.
"""

import logging
import os
from types import ModuleType
from unittest import mock

from pyrec.base.extras import require

# Before raising this, and the bound in pyproject.toml, read the new Ray's source for other calls to the outside.
CHECKED_RAY = "2.61"
_OBJECT_STORE_BYTES = 2**28  # only calls and slates pass through it; Ray's default is 30% of the memory


def start_local_ray(workers: int) -> ModuleType:
    """Return the module `ray`, started."""
    # Read at import, on Linux too. Without it Ray finds its address by way of a public DNS server.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray = require("ray", "ray")
    if not ray.__version__.startswith(f"{CHECKED_RAY}."):
        raise RuntimeError(
            f"pyrec can keep a local Ray {CHECKED_RAY} from contacting other hosts, but this is Ray {ray.__version__}; "
            f'run pip install "ray=={CHECKED_RAY}.*", or start Ray yourself and give --ray-address'
        )
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            include_dashboard=False,
            num_cpus=workers,
            resources={"TPU": 0},  # looking for one leads to the same metadata services
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
        )
    return ray
