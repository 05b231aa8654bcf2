import base64
import contextlib
import json
import re
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

import tfasc
from tests.encoding import encode
from tests.inference.small_models import EVENTS, SCENES, hums_and_whistles, wav_bytes
from tests.support import COMMAND, RATE, ROOT, noise
from tests.web.served import served
from tfasc.cli import printing
from tfasc.web import guards, hosting, streaming
from tfasc.web.batching import Batcher

SOUND = wav_bytes(hums_and_whistles(3))


@pytest.fixture(scope="module")
def client():
    with served(SCENES) as client:
        yield client


@pytest.fixture(scope="module")
def model():
    return tfasc.load(SCENES)


def figure(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stream(client, query=""):
    return connect(f"ws://{client.base_url.netloc.decode()}/stream?{query}", proxy=None, open_timeout=120)


def answers_until_closed(connection):
    answers = []
    with contextlib.suppress(ConnectionClosedError):
        for message in connection:
            answers.append(json.loads(message))
    return answers


def posting(client, route, content, stated_bytes=None):
    """A connection that has sent a request, and not read its answer."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=120)
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {stated_bytes or len(content)}\r\n\r\n"
    connection.sendall(head.encode() + content)
    return connection


def half_sent(client):
    """A connection whose request stops in the middle of its body."""
    return posting(client, "/predict", b"RIFF", stated_bytes=99_999)


@pytest.fixture
def slow_batches(monkeypatch):
    """The signature of each batch that a server has run, each a little late."""
    signatures = []
    run = Batcher.__call__

    def run_late(batcher, signature, inputs):
        signatures.append(signature)
        time.sleep(0.05)
        return run(batcher, signature, inputs)

    monkeypatch.setattr(Batcher, "__call__", run_late)
    return signatures


@pytest.mark.parametrize("export", [SCENES, EVENTS], ids=["scenes", "events"])
def test_a_body_or_a_form_is_answered_as_the_command_answers_its_file(export, tmp_path, capsys):
    path = encode(tmp_path / "memo.m4a", hums_and_whistles(3, 22_050), 22_050, "aac")
    model = tfasc.load(export)
    printing.predictions(model, [str(path)], "json", 0, True)
    printing.timelines(model, [str(path)], "json", 0, True, tmp_path)
    printing.timelines(model, [str(path)], "json", 0, True, tmp_path, 0.2, print_steps=True)
    lines = capsys.readouterr().out.splitlines()
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    with served(export) as client:
        for route, line in zip(["/predict", "/timeline", "/timeline?steps=true&hop=0.2"], lines, strict=True):
            body = client.post(route, content=path.read_bytes(), headers=as_curl_sends)
            assert body.json() == {**json.loads(line), "file": None}
            form = client.post(route, files={"anything": ("memo.m4a", path.read_bytes())})
            assert form.json() == {**json.loads(line), "file": "memo.m4a"}


def warnings_by_route(client, sound):
    """The names of the warnings that /predict, /timeline and /stream give, for spans and for steps."""
    answers = [
        client.post("/predict", content=sound).json(),
        *client.post("/timeline", content=sound).json()["timeline"],
        *client.post("/timeline?steps=true", content=sound).json()["steps"],
    ]
    for query in ("", "steps=true"):
        with stream(client, query) as connection:
            connection.send(sound)
            connection.send("end")
            answers += answers_until_closed(connection)
    return [list(answer.get("warnings", {})) for answer in answers]


@pytest.mark.parametrize(
    ("seconds", "rate", "names"), [(0.5, RATE, []), (0.1, RATE, ["too_short"]), (0.5, 4000, ["low_rate"])]
)
def test_every_audio_route_passes_warnings_on(client, seconds, rate, names):
    assert warnings_by_route(client, wav_bytes(hums_and_whistles(seconds, rate), rate)) == [names] * 5


@pytest.mark.parametrize("route", ["/predict?", "/timeline?steps=true&"])
def test_a_query_chooses_a_channel(client, route):
    sound = hums_and_whistles(2)
    stereo = wav_bytes(np.stack([sound[::-1], sound], axis=1))
    alone = client.post(route, content=wav_bytes(sound)).json()
    assert client.post(f"{route}channel=2", content=stereo).json() == alone != client.post(route, content=stereo).json()
    assert "no channel 3" in client.post(f"{route}channel=3", content=stereo).text


def test_options_are_heeded(client):
    silence = wav_bytes(np.zeros(RATE))
    assert client.post("/predict", content=silence).json()["label"] == "unknown"
    assert client.post("/predict?unknown=false", content=silence).json()["known"]
    assert not client.post("/predict?unknown=false&min_confidence=1", content=SOUND).json()["known"]


@pytest.mark.parametrize(
    ("route", "request_", "status", "message"),
    [
        ("/predict", {}, 400, "no body"),
        ("/predict", {"content": b"words"}, 400, "The upload cannot be decoded"),
        ("/predict", {"content": SOUND[:9000]}, 400, "cut short"),
        ("/predict", {"content": wav_bytes(np.full(99, np.nan), subtype="FLOAT")}, 400, "NaN"),
        ("/predict", {"content": wav_bytes(np.zeros(21 * RATE), form="FLAC")}, 413, "over 20 s"),
        ("/timeline?hop=0.05", {"content": SOUND}, 413, "over 2 s"),
        ("/timeline?hop=nan", {"content": SOUND}, 400, "The hop must be"),
        ("/predict?min_confidenc=1", {"content": SOUND}, 400, "Did you mean min_confidence?"),
        ("/predict?min_confidence=2", {"content": SOUND}, 400, "from 0 to 1"),
        ("/predict", {"files": {"file": SOUND}, "data": {"unknown": "false"}}, 400, "Options go in the address"),
        ("/predict", {"files": [("file", SOUND), ("file", SOUND)]}, 400, "Too many files"),
        ("/predict", {"content": b"x", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 400, ""),
        ("/predict", {"files": {"file": bytes(2_000_001)}}, 413, "2 MB"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(client, route, request_, status, message):
    response = client.post(route, **request_)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_a_client_that_sends_all_before_it_reads_still_gets_its_refusal(client):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="413"):
        opener.open(f"{client.base_url}/predict", bytes(30_000_000), timeout=120)


def test_a_playlist_opens_no_file_and_no_address(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named = encode(tmp_path / "named.aac", noise(RATE), RATE, "aac")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for target in (named.name, named, f"http://127.0.0.1:{listener.getsockname()[1]}/named.aac"):
            playlists = {
                "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                "a.ffconcat": f"ffconcat version 1.0\nfile {target}\n",
                str(target): "The name of an upload is not opened either.",
            }
            for name, text in playlists.items():
                assert client.post("/predict", files={"file": (name, text.encode())}).status_code == 400
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_many_callers_each_get_their_own_answer_among_bad_requests(client, model):
    sounds = [wav_bytes(hums_and_whistles(0.2 + number / 8) + noise(1, number)) for number in range(16)]
    bodies = [*sounds, b"words", SOUND[:9000]] * 4
    before = figure(client, "tfasc_requests_total", route="predict", status="400")
    with ThreadPoolExecutor(16) as callers:
        answers = list(callers.map(lambda body: client.post("/predict", content=body).json(), bodies))
    for answer, expected in zip(answers, model.predict(bodies), strict=True):
        assert answer.get("probabilities", {}) == pytest.approx(expected.probabilities, abs=1e-5)
    assert figure(client, "tfasc_requests_total", route="predict", status="400") == before + 8


def test_a_batch_that_fails_fails_only_for_the_caller_who_caused_it():
    batches, busy, go_on = [], threading.Event(), threading.Event()

    def call(signature, inputs):
        batches.append(inputs["x"].tolist())
        busy.set()
        go_on.wait(120)
        if 3 in inputs["x"]:
            raise ValueError("three")
        return {"y": -inputs["x"]}

    batcher = Batcher(call, max_rows=3)
    with ThreadPoolExecutor(6) as callers:
        answers = [callers.submit(batcher, "", {"x": np.array([0])})]
        busy.wait(120)
        for number in range(1, 6):
            answers.append(callers.submit(batcher, "", {"x": np.array([number])}))
            wait_for(lambda count=number: len(batcher._waiting) == count)
        go_on.set()
    assert isinstance(answers.pop(3).exception(), ValueError)
    assert [answer.result()["y"].tolist() for answer in answers] == [[0], [-1], [-2], [-4], [-5]]
    assert batches == [[0], [1, 2, 3], [1], [2], [3], [4, 5]]


def test_callers_beyond_the_limit_are_refused_and_one_who_leaves_or_stalls_frees_a_seat(monkeypatch):
    with served(SCENES, max_requests=1, max_streams=1) as client:
        with half_sent(client), stream(client):
            wait_for(lambda: figure(client, "tfasc_requests_under_way") == figure(client, "tfasc_streams_open") == 1)
            refusal = client.post("/predict", content=SOUND)
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
            assert client.get("/health").json() == {"status": "ok"}
            with stream(client) as second:
                assert "busy with 1 streams" in answers_until_closed(second)[0]["error"]
                assert second.close_code == 1013
        wait_for(lambda: figure(client, "tfasc_requests_under_way") == figure(client, "tfasc_streams_open") == 0)
        assert client.post("/predict", content=SOUND).status_code == 200
        monkeypatch.setattr(guards, "STALL_SECONDS", 0.05)
        with half_sent(client) as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
        monkeypatch.setattr(streaming, "IDLE_SECONDS", 0.5)
        with stream(client) as idle:
            assert "No audio came" in answers_until_closed(idle)[0]["error"]
            assert idle.close_code == 1008


def test_an_upload_that_trickles_is_refused_though_it_never_stalls(client, monkeypatch):
    monkeypatch.setattr(guards, "STALL_SECONDS", 0.5)
    with half_sent(client) as connection:
        for _ in range(200):
            if select.select([connection], [], [], 0.05)[0]:
                break
            connection.sendall(b"x")
        else:
            pytest.fail("The upload was never refused.")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_work_stops_for_a_caller_who_hangs_up(slow_batches):
    long = wav_bytes(np.zeros(1000 * RATE, np.int16))  # 63 batches.
    as_json = json.dumps({"signature_name": "wav", "instances": [{"b64": base64.b64encode(long).decode()}]})
    bodies = {"/predict": long, "/timeline": long, "/v1/models/any:predict": as_json.encode()}
    with served(SCENES, max_bytes=10**8, max_seconds=3600) as client:
        for route, body in bodies.items():
            slow_batches.clear()
            with posting(client, route, body):
                wait_for(lambda: slow_batches)
            wait_for(lambda: figure(client, "tfasc_requests_under_way") == 0)
            assert len(slow_batches) < 30
        assert figure(client, "tfasc_requests_total", status="499") == 3


def test_requests_that_outlast_the_time_to_stop_are_told_so_without_a_traceback(monkeypatch, caplog):
    monkeypatch.setattr(hosting, "SHUTDOWN_SECONDS", 0)
    with served(SCENES) as client:
        connection = half_sent(client)
        wait_for(lambda: figure(client, "tfasc_requests_under_way"))
    with connection:
        assert connection.recv(12) == b"HTTP/1.1 503"
    assert "Traceback" not in caplog.text


@pytest.mark.slow
def test_a_new_export_is_taken_up_with_no_request_dropped_and_a_damaged_one_is_not(tmp_path):
    export = shutil.copytree(SCENES, tmp_path / "export")
    answers, stop = [], threading.Event()
    with served(export) as client, ThreadPoolExecutor(2) as callers, client.versions.watched(0.05):

        def call_on():
            while not stop.wait(0.01):
                response = client.post("/predict", content=SOUND)
                answers.append((response.status_code, response.headers["X-Model-Version"], "labels" in response.json()))

        calling = [callers.submit(call_on) for _ in range(2)]
        try:
            wait_for(lambda: answers)
            shutil.copytree(EVENTS / "1", export / "partial")
            (export / "partial/saved_model.pb").write_bytes(b"damaged")
            (export / "partial").rename(export / "2")
            wait_for(lambda: figure(client, "tfasc_model_stale"))
            shutil.copytree(EVENTS / "1", export / "3")
            wait_for(lambda: answers[-1][1] == "3")
            assert not figure(client, "tfasc_model_stale")
            assert client.get("/metadata").json()["thresholds"] == {"hum": 0.4, "whistle": 0.4}
            for rolled_back in ("2", "3"):
                (export / rolled_back).rename(tmp_path / rolled_back)
            wait_for(lambda: answers[-1][1] == "1")
        finally:
            stop.set()
        assert not any(future.exception() for future in calling)
    assert set(answers) == {(200, "1", False), (200, "3", True)}


def test_a_tflite_file_has_the_exports_signatures_and_is_served_on_while_it_is_overwritten(tmp_path):
    content = (ROOT / "tests/fixtures/lite-format-1/model.tflite").read_bytes()
    (file := tmp_path / "model.tflite").write_bytes(content)
    expected = tfasc.load(file).predict(samples := noise(RATE), RATE)
    request = {"instances": [{"waveform": samples.tolist(), "sample_rate": RATE}]}
    with served(file) as client:
        for written, version in ((content[:1000], "1"), (content, "2")):
            file.write_bytes(written)
            client.versions.refresh()
            client.versions.refresh()
            response = client.post(f"/v1/models/any/versions/{version}:predict", json=request)
            (answer,) = response.json()["predictions"]
            assert answer["label"] == expected.label
            assert dict(zip(answer["classes"], answer["probabilities"])) == pytest.approx(expected.probabilities)
        info = client.post("/v1/models/any:predict", json={"signature_name": "info", "inputs": [0]}).json()["outputs"]
        assert (info["classes"], info["sample_rate"]) == ([answer["classes"]], [RATE])
        assert "DT_STRING" in client.get("/v1/models/any/metadata").text


@pytest.mark.parametrize(("query", "header_bytes"), [("", 0), (f"sample_rate={RATE}", 44)])
def test_a_websocket_is_answered_while_it_is_open(client, model, query, header_bytes):
    with stream(client, query) as connection:
        connection.send(SOUND[header_bytes:9001])
        answers = [json.loads(connection.recv(120))]
        for message in (b"", SOUND[9001:], "end"):
            connection.send(message)
        answers += map(json.loads, connection)
    assert connection.close_code == 1000
    expected = [{**span._asdict(), "known": span.known} for span in model.stream(SOUND)]
    assert answers == [pytest.approx(span, abs=1e-5) for span in expected]


@pytest.mark.parametrize("path", [SCENES, EVENTS], ids=["scenes", "events"])
def test_a_streams_timeline_is_that_of_the_file_as_far_back_as_it_is_kept(path, monkeypatch):
    monkeypatch.setattr("tfasc.web.streaming.TIMELINE_HOPS", 7)
    model, sound = tfasc.load(path), wav_bytes(hums_and_whistles(6.2))
    with served(path) as client, stream(client, "timeline=true&unknown=false") as connection:
        connection.send(sound)
        connection.send("end")
        *earlier, last = answers_until_closed(connection)
    assert {answer["end"] for answer in earlier} >= set(model.steps(sound).edges[1:-2])
    assert (last["start"], last["end"]) == pytest.approx((6.2 - 7 * model.hop_samples / model.sample_rate, 6.2))
    spans = model.timeline(sound, unknown=False)
    expected = [{**span._asdict(), "known": span.known} for span in spans if span.end > last["start"]]
    assert 1 < len(expected) < len(spans)
    assert last["timeline"] == [pytest.approx(span, abs=1e-5) for span in expected]


@pytest.mark.parametrize(
    ("query", "message", "problem"),
    [("", bytes(999), "sample rate"), ("", "hello", "binary messages"), ("sample_rate=9&encoding=s8", None, "s16le")],
    ids=["bare", "text", "encoding"],
)
def test_a_bad_stream_is_told_why(client, query, message, problem):
    with stream(client, query) as connection:
        if message:
            connection.send(message)
        assert problem in answers_until_closed(connection)[0]["error"]
    assert connection.close_code == 1008


def test_a_message_that_is_too_large_closes_its_stream(client):
    with stream(client) as connection, contextlib.suppress(ConnectionClosedError):
        connection.send(bytes(2**20 + 1))
        connection.recv(120)
    assert connection.close_code == 1009


def test_a_stream_is_told_that_the_server_failed(client, monkeypatch):
    monkeypatch.setattr(Batcher, "__call__", lambda *arguments: 1 / 0)
    with stream(client) as connection:
        connection.send(SOUND)
        assert answers_until_closed(connection) == [{"error": "The server failed. Its log has the cause."}]
    assert connection.close_code == 1011


def test_the_manuals_live_client_outlasts_the_keepalive(monkeypatch):
    def microphone():
        for _ in range(12):  # Of a second each. Their answers are more than a client keeps unread.
            yield np.int16(hums_and_whistles(1, 48_000) * 32767)
        time.sleep(3 * hosting.PING_SECONDS)

    monkeypatch.setattr(hosting, "PING_SECONDS", 1)
    monkeypatch.setenv("no_proxy", "*")
    (example,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/serving.md").read_text(encoding="utf-8"))
    spans = []
    with served(SCENES) as client:
        example = example.replace("localhost:8501", client.base_url.netloc.decode())
        exec(example, {"blocks": microphone(), "print": spans.append})
    assert len(spans) > 16
    assert spans[-1]["end"] == pytest.approx(12)


def test_a_server_that_stops_answers_the_last_audio_of_a_stream(model):
    with contextlib.ExitStack() as stack:
        with served(SCENES) as client:
            connection = stack.enter_context(stream(client))
            connection.send(sound := wav_bytes(hums_and_whistles(1.3)))
        *answers, last = answers_until_closed(connection)
    assert [answer["end"] for answer in answers] == [span.end for span in model.stream(sound)]
    assert (last, connection.close_code) == ({"error": "The server is stopping."}, 1012)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_on_loopback_until_it_is_stopped(model, stop):
    words = [COMMAND, "serve", SCENES, "--port=0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
            answer = httpx.post(f"http://{address}/predict", content=SOUND, timeout=120, trust_env=False).json()
            with connect(f"ws://{address}/stream", proxy=None) as connection:
                connection.send(wav_bytes(hums_and_whistles(1.3)))
                process.send_signal(stop)
                assert answers_until_closed(connection)[-2]["end"] == pytest.approx(1.3)
                assert process.communicate(timeout=120) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert answer["probabilities"] == pytest.approx(model.predict(SOUND).probabilities, abs=1e-5)
