import httpx
import pytest
from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.web.hosted import hosted
from tfasc.errors import UserError
from tfasc.web import apps, hosting


async def count(request):
    if not (body := await request.body()):
        raise UserError("It is empty.")
    return JSONResponse(len(body))


async def greet(socket):
    await socket.accept()
    await socket.send_text("hello")
    await socket.close()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "index.html").write_text("<p>page")
    (folder / "notes.txt").write_text("private")
    routes = [Route("/count", count, methods=["POST"]), WebSocketRoute("/greet", greet), *apps.page_routes(folder)]
    app = apps.application(routes, max_body_bytes=1000)
    with hosted(app, ["sounds.test"]) as address, httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "sounds.test", "Origin": "https://sounds.test"}, 200),
        ({"Host": "other.test:9", "Origin": "http://other.test:9"}, 403),
        ({"Host": "localhost.other.test"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:8"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "audio"}, 403),
    ],
)
def test_other_sites_are_refused(client, headers, status):
    assert client.post("/count", content=b"x", headers=headers).status_code == status


def test_a_websocket_is_guarded_too(client):
    address = f"ws://{client.base_url.netloc.decode()}/greet"
    with connect(address, proxy=None) as socket:
        assert socket.recv() == "hello"
    with pytest.raises(InvalidStatus, match="403"), connect(address, origin="http://other.test", proxy=None):
        pass


def test_errors_are_json_and_a_body_has_a_limit_whether_or_not_it_states_its_length(client):
    assert client.post("/count", content=bytes(1000)).json() == 1000
    assert client.post("/count").json() == {"error": "It is empty."}
    for content in (bytes(1001), iter([bytes(600), bytes(600)])):
        response = client.post("/count", content=content)
        assert response.status_code == 413
        assert "0.001 MB" in response.json()["error"]


def test_a_page_has_its_policy_and_other_files_are_not_served(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert response.text == "<p>page"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert client.get("/notes.txt").json() == {"error": "Not Found"}


def test_a_busy_port_is_named(client):
    with pytest.raises(UserError, match=f"Port {client.base_url.port} is in use"):
        hosting.listen(port=client.base_url.port)
