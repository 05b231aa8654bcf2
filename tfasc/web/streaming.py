"""Live audio over a WebSocket. The caller's binary messages are read as a pipe is, and each answer is a message."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, NamedTuple

from starlette import status
from starlette.exceptions import HTTPException
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from tfasc import audio
from tfasc.audio import pcm
from tfasc.audio.pipes import Pipe
from tfasc.errors import UserError
from tfasc.inference.model import Model
from tfasc.inference.predictions import Decider, span_json, step_json
from tfasc.inference.timelines import Span, Step
from tfasc.web import queries
from tfasc.web.limits import Limits, Seats

END = "end"
IDLE_SECONDS = 60
TIMELINE_HOPS = 60
CALLER_GONE = (WebSocketDisconnect, TimeoutError)  # It has left, or no longer reads.

Send = Callable[[dict[str, Any]], None]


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


def _send_timelines(model: Model, steps: Iterator[Step], decider: Decider, send: Send) -> None:
    """After each step, even a quiet one, the timeline of the last hops. So a caller can tell quiet from no answer."""
    kept_seconds = TIMELINE_HOPS * model.hop_samples / model.sample_rate
    spans: list[Span] = []
    latest: Step | None = None

    def send_recent(step: Step) -> None:
        start = max(step.end - kept_seconds, 0)
        spans[:] = [span for span in model.merged(spans) if span.end > start]
        warnings = {"warnings": step.warnings} if step.warnings else {}
        send({"start": start, "end": step.end, "timeline": list(map(span_json, spans)), **warnings})

    def reported() -> Iterator[Step]:
        nonlocal latest
        for latest in steps:
            yield latest
            send_recent(latest)

    for span in decider.spans(reported()):
        spans.append(span)
    if latest and model.finds_events:  # Their spans wait for the next step, so the last came after the last message.
        send_recent(latest)


def _send_answers(model: Model, source: audio.OpenFile, query: queries.StreamQuery, send: Send) -> None:
    if query.steps and query.timeline:
        raise UserError("A stream gives steps or a timeline. Leave one of the two options out.")
    if query.anyway:
        model = model.anyway()
    steps = model.stream_steps(source, hop_seconds=query.hop, channel=query.channel)
    decider = model.decider(query.min_confidence, query.unknown)
    if query.timeline:
        _send_timelines(model, steps, decider, send)
    elif query.steps:
        for step in steps:
            send(step_json(step, model.classes))
    else:
        for span in decider.spans(steps):
            send(span_json(span))


async def _listen(socket: WebSocket, model: Model, seats: Seats, limits: Limits) -> _Closing:
    caller = _Caller(socket)

    def answer_all() -> None:
        query = queries.read(socket, queries.StreamQuery)
        layout = pcm.described(query.sample_rate, query.channels, query.encoding)
        source = audio.OpenFile(Pipe(caller.receive), "The stream", layout, max_kept_bytes=limits.max_bytes)
        _send_answers(model, source, query, caller.send)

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
