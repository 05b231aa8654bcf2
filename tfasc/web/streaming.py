"""Live audio over a WebSocket. The caller's binary messages are read as a pipe is, and each answer is a message."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any, NamedTuple

from starlette import status
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from tfasc import audio
from tfasc.audio import pcm
from tfasc.audio.pipes import Pipe
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.inference.predictions import span_json, step_json
from tfasc.web import queries
from tfasc.web.limits import Limits, Seats

END = "end"
IDLE_SECONDS = 60
CALLER_GONE = (WebSocketDisconnect, TimeoutError)  # It has left, or no longer reads.


class _Closing(NamedTuple):
    code: int
    problem: str | None = None


ANSWERED = _Closing(status.WS_1000_NORMAL_CLOSURE)
FAULT = _Closing(status.WS_1011_INTERNAL_ERROR, "The server failed. Its log has the cause.")
STOPPING = _Closing(status.WS_1012_SERVICE_RESTART, "The server is stopping.")


class _Caller:
    """A WebSocket, as a thread uses it."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self.cut_off: _Closing | None = None  # Why its audio ended early. FFmpeg calls `receive`, so that cannot raise.

    def _wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _next_audio(self) -> bytes:
        while (message := await self._socket.receive()).get("bytes") == b"":
            pass
        if message.get("text") not in (None, END):
            problem = f'Send audio as binary messages, and then the text "{END}".'
            self.cut_off = _Closing(status.WS_1008_POLICY_VIOLATION, problem)
        return message.get("bytes") or b""

    async def _audio_unless_stopping(self) -> bytes:
        arriving = asyncio.create_task(self._next_audio())
        stopping = asyncio.create_task(self._socket.scope["stopping"].wait())
        done, pending = await asyncio.wait([arriving, stopping], timeout=IDLE_SECONDS, return_when="FIRST_COMPLETED")
        for task in pending:
            task.cancel()
        if arriving in done:
            return arriving.result()
        idle = _Closing(status.WS_1008_POLICY_VIOLATION, f"No audio came for {IDLE_SECONDS} s.")
        self.cut_off = STOPPING if stopping in done else idle
        return b""

    def receive(self) -> bytes:
        return self._wait(self._audio_unless_stopping())

    def send(self, answer: dict[str, Any]) -> None:
        if self._socket.client_state != WebSocketState.CONNECTED:
            raise WebSocketDisconnect
        self._wait(asyncio.wait_for(self._socket.send_json(answer), IDLE_SECONDS))


def _answers(model: Model, source: audio.OpenFile, query: queries.StreamQuery) -> Iterator[dict[str, Any]]:
    if query.anyway:
        model = model.anyway()
    if query.steps:
        steps = model.stream_steps(source, hop_seconds=query.hop, channel=query.channel)
        return (step_json(step, model.classes) for step in steps)
    return map(span_json, model.stream(source, None, query.min_confidence, query.unknown, query.hop, query.channel))


async def _listen(socket: WebSocket, model: Model, seats: Seats, limits: Limits) -> _Closing:
    caller = _Caller(socket)

    def answer_all() -> None:
        query = queries.read(socket, queries.StreamQuery)
        layout = pcm.described(query.sample_rate, query.channels, query.encoding)
        source = audio.OpenFile(Pipe(caller.receive), "The stream", layout, max_kept_bytes=limits.max_bytes)
        for answer in _answers(model, source, query):
            caller.send(answer)

    try:
        with seats.seat():
            await seats.run(answer_all)
    except HTTPException as refusal:
        return _Closing(status.WS_1013_TRY_AGAIN_LATER, refusal.detail)
    except UserError as error:
        return caller.cut_off or _Closing(status.WS_1008_POLICY_VIOLATION, str(error))
    return caller.cut_off or ANSWERED


async def _close(socket: WebSocket, closing: _Closing) -> None:
    if socket.client_state != WebSocketState.CONNECTED:
        return
    with contextlib.suppress(*CALLER_GONE):
        async with asyncio.timeout(IDLE_SECONDS):
            if closing.problem:
                await socket.send_json({"error": closing.problem})
            await socket.close(closing.code)


async def converse(socket: WebSocket, model: Model, seats: Seats, limits: Limits) -> None:
    await socket.accept()
    try:
        closing = await _listen(socket, model, seats, limits)
    except CALLER_GONE:
        return
    except Exception:
        await _close(socket, FAULT)
        raise
    await _close(socket, closing)
