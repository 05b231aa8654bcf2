"""A model's server in this process."""

from contextlib import contextmanager

import httpx

from tests.web.hosted import hosted
from tfasc.web import serving
from tfasc.web.limits import Limits
from tfasc.web.versions import Versions

LIMITS = Limits(max_bytes=2_000_000, max_seconds=20, max_requests=32, max_streams=16)


@contextmanager
def served(path, name=None, **limits):
    """A client, with the server's `versions`."""
    versions = Versions(path)
    app = serving.application(versions, LIMITS._replace(**limits), name)
    with hosted(app) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        client.versions = versions
        yield client
