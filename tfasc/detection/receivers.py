"""Where alerts go: a webhook or an MQTT broker. Any part of an address but its host and port may be a secret."""

import base64
import http.client
import string
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from tfasc.errors import UserError

TIMEOUT_SECONDS = 30
WEBHOOK_PORTS = {"http": 80, "https": 443}
MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}
TOPIC = "tfasc/detections"


class Rejected(Exception):
    """The receiver will not take this alert, however often it is sent."""


class Receiver(Protocol):
    """Both methods raise OSError while it cannot be reached."""

    name: str

    def check(self) -> None: ...

    def send(self, message: str) -> None: ...


class _Address(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str | None
    password: str
    rest: str  # All that follows the port.

    def without_secrets(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def _address(url: str, option: str, ports: dict[str, int]) -> _Address:
    forms = " or ".join(f"{scheme}://" for scheme in ports)
    malformed = UserError(
        f"{option} must be {forms}, then [USER:PASSWORD@]HOST[:PORT][/PATH]. "
        "Within a part, write @ as %40, / as %2F, ? as %3F and # as %23."
    )
    try:
        parts = urlsplit(url.strip(), allow_fragments=False)
        port = parts.port or ports[parts.scheme]
        host = (parts.hostname or "").encode("idna").decode()
    except (ValueError, KeyError):
        raise malformed from None
    rest = f"{parts.path}?{parts.query}" if parts.query else parts.path
    may_be_split_password = ":" in parts.netloc and "@" in rest
    if not host or " " in host or not host.isprintable() or may_be_split_password:
        raise malformed
    user = None if parts.username is None else unquote(parts.username)
    return _Address(parts.scheme, host, port, user, unquote(parts.password or ""), rest)


class Webhook:
    """Each alert is the body of a POST. No redirect is followed, since it would lose the body."""

    def __init__(self, url: str) -> None:
        self._address = address = _address(url, "--webhook", WEBHOOK_PORTS)
        self.name = address.without_secrets()
        self._target = quote("/" + address.rest.removeprefix("/"), safe=string.punctuation)
        self._headers = {"Content-Type": "application/json", "User-Agent": "tfasc"}
        if address.user is not None:
            credentials = base64.b64encode(f"{address.user}:{address.password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {credentials}"

    def _connection(self) -> http.client.HTTPConnection:
        kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
        return kind(self._address.host, self._address.port, timeout=TIMEOUT_SECONDS)

    def check(self) -> None:
        with closing(self._connection()) as connection:
            connection.connect()

    def send(self, message: str) -> None:
        with closing(self._connection()) as connection:
            try:
                connection.request("POST", self._target, message.encode(), self._headers)
                status = connection.getresponse().status
            except http.client.HTTPException:  # Its text may quote the request.
                raise ConnectionError("It gave no HTTP answer") from None
        answer = f"It answered {status} {http.client.responses.get(status, '')}".strip()
        if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise ConnectionError(answer)
        if status >= 300:
            raise Rejected(answer)


def _run_until(client: mqtt.Client, is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError("It gave no answer")
        if client.loop() != mqtt.MQTT_ERR_SUCCESS and not is_done():
            raise ConnectionError("It closed the connection")


class Broker:
    """Each alert is published at QoS 1, over a connection of its own, so none goes stale between rare events."""

    def __init__(self, url: str) -> None:
        self._address = address = _address(url, "--mqtt", MQTT_PORTS)
        self.name = address.without_secrets()
        self._topic = unquote(address.rest.removeprefix("/")) or TOPIC
        if "+" in self._topic or "#" in self._topic:
            raise UserError("The topic in --mqtt holds + or #, which only a subscriber may use.")

    @contextmanager
    def _connected(self) -> Iterator[mqtt.Client]:
        address = self._address
        answers: list[Any] = []
        client = mqtt.Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda client, data, flags, reason, properties: answers.append(reason)
        if address.user is not None:
            client.username_pw_set(address.user, address.password or None)
        if address.scheme == "mqtts":
            client.tls_set()
        client.connect(address.host, address.port)
        try:
            _run_until(client, lambda: bool(answers))
            if answers[0].is_failure:
                raise ConnectionError(f"It answered: {answers[0]}")
            yield client
        finally:
            client.disconnect()

    def check(self) -> None:
        with self._connected():
            pass

    def send(self, message: str) -> None:
        with self._connected() as client:
            acknowledged: list[int] = []
            client.on_publish = lambda client, data, number, reason, properties: acknowledged.append(number)
            client.publish(self._topic, message, qos=1)
            _run_until(client, lambda: bool(acknowledged))
