import base64
import json
import queue
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from paho.mqtt import client as mqtt

from tests.inference.small_models import EVENTS, LITE, wav_bytes
from tests.support import COMMAND, RATE, command, noise
from tfasc.detection import alerts, outbox
from tfasc.inference.timelines import Step

PASSWORD = "s3cret/word"
USER = "me:s3cret%2Fword"


def whistles(seconds, *stretches):
    """A hum, with a whistle in its place during each stretch."""
    times = np.arange(seconds * RATE) / RATE
    whistling = np.any([(start <= times) & (times < end) for start, end in stretches], axis=0)
    return wav_bytes(0.3 * np.sin(2 * np.pi * np.where(whistling, 2500, 150) * times) + noise(len(times)) / 5)


THREE = whistles(12, (1, 2), (6, 7), (11, 12))


def detect(*options, audio=THREE):
    done = command("detect", EVENTS, "-", "--classes=whistle", *options, input=audio)
    assert "s3cret" not in done.stdout + done.stderr
    return done


def printed(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(outbox, "RETRY_SECONDS", 0.01)


@pytest.fixture
def webhook():
    """It answers with each of `statuses`, and then with 200. It answers nothing while `awake` is clear."""
    hook = SimpleNamespace(statuses=[], requests=[], taken=[], awake=threading.Event())
    hook.awake.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            hook.requests.append(self)
            hook.awake.wait()
            status = hook.statuses.pop(0) if hook.statuses else 200
            if status == 200:
                hook.taken.append(body)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        hook.url = f"http://{USER}@127.0.0.1:{server.server_port}/hook/s3cret?key=s3cret"
        yield hook
        hook.awake.set()
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_cry_with_short_pauses_is_one_alert():
    first, second = printed(detect(audio=whistles(14, (1, 3), (4, 5), (7, 8), (12, 12.5))))
    assert list(first) == ["file", "start", "end", "label", "confidence", "time"]
    assert (first["file"], first["label"], first["time"]) == ("-", "whistle", None)
    assert first["confidence"] > 0.8
    assert [first["start"], second["start"], second["end"]] == pytest.approx([1, 12, 12.5], abs=0.15)


def test_an_event_that_the_end_of_the_audio_cuts_short_is_alerted():
    (alert,) = printed(detect(audio=whistles(2, (1.6, 2))))
    assert alert["end"] == 2


def test_each_class_has_alerts_of_its_own():
    lines = printed(command("detect", EVENTS, "-", input=whistles(3, (1, 2))))
    assert [line["label"] for line in lines] == ["hum", "whistle"]


def test_the_threshold_replaces_the_models_own_upward_and_downward():
    assert [line["start"] for line in printed(detect("--threshold=0.000001"))] == [0]
    assert printed(detect("--classes=hum", "--threshold=0.999")) == []


def test_a_scene_is_alerted_once_however_long_it_lasts_and_unknown_is_not(corpus):
    scene, rate = soundfile.read(corpus / "low-slow/place0-0.wav")
    (alert,) = printed(command("detect", LITE, "-", input=wav_bytes(np.tile(scene, 8), rate)))
    assert (alert["start"], alert["label"]) == (0, "low-slow")
    assert printed(command("detect", LITE, "-", input=whistles(3, (0, 3)))) == []


def test_the_clock_is_not_misled_by_late_audio_or_by_a_sound_card_that_runs_slow(monkeypatch):
    clock = alerts.Clock()
    seconds = np.arange(1, 20_000)
    arrivals = 1e9 + seconds * 1.0005
    arrivals[-8:] = arrivals[-1]
    monkeypatch.setattr(alerts, "time", SimpleNamespace(time=iter(arrivals).__next__))
    for _ in clock.following(Step(end - 1, end, np.zeros(1)) for end in seconds):
        pass
    assert clock.began().timestamp() + 19_990 == pytest.approx(1e9 + 19_990 * 1.0005, abs=0.2)


@pytest.mark.slow
def test_an_alert_comes_while_the_sound_goes_on_and_ctrl_c_ends_the_command(webhook):
    content = whistles(2, (0, 2))
    without_length = content[:40] + (2**31).to_bytes(4, "little") + content[44:]
    words = [COMMAND, "detect", EVENTS, "-", "--webhook", webhook.url]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(without_length)
        process.stdin.flush()
        alert = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b""
        assert process.wait() == 0
    assert alert["start"] == 0
    assert datetime.fromisoformat(alert["time"]).tzinfo
    assert webhook.taken == [alert]


def test_a_webhook_gets_each_line_once_and_in_order_though_it_fails_at_first(webhook):
    webhook.statuses = [503, 503, 429]
    done = detect("--webhook", webhook.url)
    assert len(webhook.taken) == 3
    assert webhook.taken == printed(done)
    assert done.stderr.count("503 Service Unavailable") == done.stderr.count("takes alerts again") == 1
    request = webhook.requests[0]
    assert (request.path, request.headers["Content-Type"]) == ("/hook/s3cret?key=s3cret", "application/json")
    assert base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode() == f"me:{PASSWORD}"


@pytest.mark.parametrize("status", [302, 400])
def test_a_rejected_alert_is_named_and_holds_up_no_other(webhook, status):
    webhook.statuses = [status]
    done = detect("--webhook", webhook.url)
    assert webhook.taken == printed(done)[1:]
    (warning,) = done.stderr.splitlines()
    assert f"answered {status}" in warning
    assert warning.endswith(f"dropped: {done.stdout.splitlines()[0]}")


def test_receivers_that_hang_or_are_down_lose_no_audio_and_each_unsent_alert_is_named(
    webhook, closed_port, monkeypatch
):
    monkeypatch.setattr(outbox, "PATIENCE_SECONDS", 0.1)
    webhook.awake.clear()
    done = detect("--webhook", webhook.url, "--mqtt", f"mqtt://{USER}@127.0.0.1:{closed_port}/s3cret")
    assert len(printed(done)) == 3
    assert f"mqtt://127.0.0.1:{closed_port}: Connection refused" in done.stderr
    assert [done.stderr.count(f"dropped: {line}") for line in done.stdout.splitlines()] == [2, 2, 2]


def test_a_full_queue_drops_its_oldest_alerts_and_names_them(capsys):
    awake, sent = threading.Event(), []
    with outbox.Outbox(SimpleNamespace(name="slow", check=awake.wait, send=sent.append)) as box:
        for number in range(1002):
            box.put(str(number))
        awake.set()
    assert sent == [str(number) for number in range(2, 1002)]
    assert [line.split()[-1] for line in capsys.readouterr().err.splitlines()] == ["0", "1"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--webhook=me:s3cret@127.0.0.1", "must be http:// or https://"),
        ("--webhook=http://me:s3cret/word@127.0.0.1", "/ as %2F"),
        ("--mqtt=mqtt://me:12/s3cret@127.0.0.1", "/ as %2F"),
        ("--mqtt=mqtt://me:s3cret@", "must be mqtt:// or mqtts://"),
        ("--mqtt=mqtt://127.0.0.1/home/#", "only a subscriber"),
        ("--classes=whistel", "Did you mean whistle?"),
    ],
)
def test_a_mistake_is_refused_before_any_audio_is_read(option, message):
    done = detect(option, audio=b"")
    assert done.returncode == 2
    assert message in done.stderr


@pytest.fixture
def mosquitto(tmp_path):
    """A broker that asks for a password, and that is down outside `running()`."""
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if not program:
        pytest.skip("Mosquitto is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "me", PASSWORD], check=True)
    settings = ["user root", f"listener {port} 127.0.0.1", f"password_file {tmp_path}/users"]
    settings += ["persistence true", f"persistence_location {tmp_path}/"]
    (tmp_path / "settings").write_text("\n".join(settings) + "\n")

    @contextmanager
    def running():
        with subprocess.Popen([program, "-c", tmp_path / "settings"], stderr=subprocess.PIPE, text=True) as broker:
            try:
                assert any(line.endswith(" running\n") for line in broker.stderr)
                yield
            finally:
                broker.terminate()

    @contextmanager
    def subscribed():
        """The session lasts, so the broker keeps what comes between two subscriptions."""
        received = queue.Queue()
        is_subscribed = threading.Event()
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "subscriber", clean_session=False)
        client.username_pw_set("me", PASSWORD)
        client.on_subscribe = lambda *arguments: is_subscribed.set()
        client.on_message = lambda client, data, message: received.put((message.topic, json.loads(message.payload)))
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert is_subscribed.wait(30)
        yield received
        client.disconnect()
        client.loop_stop()

    return SimpleNamespace(port=port, running=running, subscribed=subscribed)


@pytest.mark.slow
@pytest.mark.parametrize(("path", "topic"), [("", "tfasc/detections"), ("/home/back%20door", "home/back door")])
def test_mosquitto_gets_each_line(mosquitto, path, topic):
    with mosquitto.running(), mosquitto.subscribed() as received:
        done = detect(f"--mqtt=mqtt://{USER}@127.0.0.1:{mosquitto.port}{path}")
        assert [received.get(timeout=30) for _ in range(3)] == [(topic, line) for line in printed(done)]
    assert done.stderr == ""


@pytest.mark.slow
def test_a_wrong_password_is_named(mosquitto, monkeypatch):
    monkeypatch.setattr(outbox, "PATIENCE_SECONDS", 1)
    with mosquitto.running():
        done = detect(f"--mqtt=mqtt://me:s3cret@127.0.0.1:{mosquitto.port}")
    assert "Not authorized" in done.stderr
    assert done.stderr.count("dropped") == len(printed(done)) == 3


@pytest.mark.slow
def test_alerts_wait_for_a_broker_that_is_down(mosquitto):
    with mosquitto.running(), mosquitto.subscribed():
        pass
    words = [COMMAND, "detect", EVENTS, "-", "--classes=whistle", f"--mqtt=mqtt://{USER}@127.0.0.1:{mosquitto.port}"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, **pipes) as process:
        process.stdin.write(THREE)
        process.stdin.close()
        lines = [json.loads(process.stdout.readline()) for _ in range(3)]
        assert b"Its alerts will wait" in process.stderr.readline()
        with mosquitto.running(), mosquitto.subscribed() as received:
            assert [received.get(timeout=30)[1] for _ in lines] == lines
            assert process.wait() == 0
