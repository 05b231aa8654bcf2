"""`tfasc detect MODEL -`: an alert for each event in the audio on stdin."""

import json
from contextlib import ExitStack

import tfasc
from tfasc import audio
from tfasc.cli import listening
from tfasc.detection import alerts, choosing, events
from tfasc.detection.outbox import Outbox
from tfasc.detection.receivers import Broker, Receiver, Webhook
from tfasc.inference.timelines import Span


def listen(
    model: str,
    *,
    classes: choosing.Classes = None,
    threshold: choosing.Threshold = None,
    webhook: str | None = None,
    mqtt: str | None = None,
    pcm: audio.Pcm | None = None,
    channel: int | None = None,
) -> None:
    """Print a JSON line for each event, and send it. `model` is a name, to be opened once stdin's pipe is widened."""
    receivers: list[Receiver] = []
    if webhook is not None:
        receivers.append(Webhook(webhook))
    if mqtt is not None:
        receivers.append(Broker(mqtt))
    source = listening.stdin(pcm)
    opened = tfasc.load(model)
    thresholds = choosing.thresholds(opened.classes, opened.decisions, classes, threshold)
    steps = listening.live_steps(opened, source, channel=channel)
    clock = alerts.Clock() if listening.is_pipe() else None
    with ExitStack() as stack:
        outboxes = [stack.enter_context(Outbox(receiver)) for receiver in receivers]

        def alert(event: Span) -> None:
            detection = events.detection(listening.FILE, event, clock.began() if clock else None)
            message = json.dumps(detection._asdict())
            for outbox in outboxes:
                outbox.put(message)
            print(message, flush=True)

        alerts.watch(opened, clock.following(steps) if clock else steps, thresholds, alert)
