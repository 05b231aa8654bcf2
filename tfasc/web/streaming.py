"""Live audio over a WebSocket. The caller's binary messages are read as a pipe is, and each answer is a message."""

import asyncio
from collections.abc import Coroutine, Iterator
from typing import Any

from starlette.exceptions import HTTPException
from starlette.status import WS_1000_NORMAL_CLOSURE, WS_1008_POLICY_VIOLATION, WS_1013_TRY_AGAIN_LATER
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


class _Caller:
    """A WebSocket, as a thread uses it."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self.problem: str | None = None  # What ended its audio. FFmpeg calls `receive`, which therefore raises nothing.

    def _wait(self, work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, IDLE_SECONDS), self._loop).result()

    async def _next_audio(self) -> bytes:
        while (message := await self._socket.receive()).get("bytes") == b"":
            pass
        if message.get("text") not in (None, END):
            self.problem = f'Send audio as binary messages, and then the text "{END}".'
        return message.get("bytes") or b""

    def receive(self) -> bytes:
        try:
            return self._wait(self._next_audio())
        except TimeoutError:
            self.problem = f"No audio came for {IDLE_SECONDS} s."
            return b""

    def send(self, answer: dict[str, Any]) -> None:
        if self._socket.client_state != WebSocketState.CONNECTED:
            raise WebSocketDisconnect
        self._wait(self._socket.send_json(answer))


def _answers(model: Model, source: audio.OpenFile, query: queries.StreamQuery) -> Iterator[dict[str, Any]]:
    if query.steps:
        return (step_json(step, model.classes) for step in model.stream_steps(source, hop_seconds=query.hop))
    return map(span_json, model.stream(source, None, query.min_confidence, query.unknown, query.hop))


async def _listen(socket: WebSocket, model: Model, seats: Seats, limits: Limits) -> tuple[int, str | None]:
    """The code to close with, and what went wrong."""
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
        return WS_1013_TRY_AGAIN_LATER, refusal.detail
    except UserError as error:
        return WS_1008_POLICY_VIOLATION, caller.problem or str(error)
    return WS_1008_POLICY_VIOLATION if caller.problem else WS_1000_NORMAL_CLOSURE, caller.problem


async def converse(socket: WebSocket, model: Model, seats: Seats, limits: Limits) -> None:
    await socket.accept()
    try:
        code, problem = await _listen(socket, model, seats, limits)
        if socket.client_state == WebSocketState.CONNECTED:
            if problem:
                await asyncio.wait_for(socket.send_json({"error": problem}), IDLE_SECONDS)
            await socket.close(code)
    except (WebSocketDisconnect, TimeoutError):  # The caller has left, or no longer reads.
        pass
