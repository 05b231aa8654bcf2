"""python -m benchmarks.serving MODEL FOLDER [NAME...]: the server and the pipe, on one core."""

import argparse
import base64
import http.client
import io
import itertools
import json
import os
import re
import struct
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile
from websockets.sync.client import connect

import tfasc
from benchmarks.common import Row, Setup, in_turns, isolated
from tfasc import audio
from tfasc.inference.model import Model
from tfasc.report.tables import markdown

CALLERS = 16
RECORDINGS = 32
GET_ROUTES = ("/", "/health", "/metadata", "/metrics", "/v1/models/tfasc", "/v1/models/tfasc/metadata")
FLAT = 1.05  # Memory is flat if it ends within this factor of what it was.


def _keep_to_one_core() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@contextmanager
def _command(*words: object) -> Iterator[psutil.Popen]:
    """tfasc on one core, and this process on the others."""
    cores = os.sched_getaffinity(0)
    _keep_to_one_core()
    command = [sys.executable, "-m", "tfasc", *map(str, words)]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        os.sched_setaffinity(0, cores - {min(cores)} or cores)
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
            os.sched_setaffinity(0, cores)


def _megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _recordings(folder: Path, model: Model) -> list[np.ndarray]:
    files = audio.find(folder)
    chosen = files[:: max(len(files) // RECORDINGS, 1)][:RECORDINGS]
    waveforms = [np.concatenate(list(audio.file_blocks(file, model.sample_rate))) for file in chosen]
    return [np.clip(waveform * 32768, -32768, 32767).astype(np.int16) for waveform in waveforms]


def _encoded(samples: np.ndarray, rate: int, form: str = "WAV") -> bytes:
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=form)
    return file.getvalue()


def _port(server: psutil.Popen) -> int:
    return int(re.findall(rb":(\d+) \(", server.stdout.readline())[-1])


def _post_all(port: int, bodies: list[bytes]) -> list[tuple[int, Any]]:
    """Each body's status and answer. Every caller keeps its connection, and sends its next request once answered."""
    answers: list[Any] = [None] * len(bodies)
    numbers = itertools.count()

    def call() -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            while (number := next(numbers)) < len(bodies):
                connection.request("POST", "/predict", bodies[number])
                response = connection.getresponse()
                answers[number] = (response.status, json.load(response))

    with ThreadPoolExecutor(CALLERS) as callers:
        for caller in [callers.submit(call) for _ in range(CALLERS)]:
            caller.result()
    return answers


def batch_seconds(model_path: Path, sounds: list[Any], rounds: int) -> tuple[float, float]:
    """For each sound, by the clock and of the processor, when the model is given all at once."""
    _keep_to_one_core()
    model = tfasc.load(model_path)
    model.predict(sounds, model.sample_rate)
    started, cpu_started = time.perf_counter(), time.process_time()
    model.predict(sounds * rounds, model.sample_rate)
    count = rounds * len(sounds)
    return (time.perf_counter() - started) / count, (time.process_time() - cpu_started) / count


def throughput(model_path: Path, folder: Path, requests: int = 640) -> list[Row]:
    model = tfasc.load(model_path)
    recordings = _recordings(folder, model)
    rounds = max(requests // len(recordings), 1)
    waveforms = [samples / np.float32(32768) for samples in recordings]
    bodies = [_encoded(samples, model.sample_rate) for samples in recordings]
    with _command("serve", model_path, "--port=0") as server:
        port = _port(server)
        _post_all(port, bodies * 2)
        started, cpu_started = time.perf_counter(), _cpu_seconds(server)
        answers = _post_all(port, bodies * rounds)
        served, cpu_served = time.perf_counter() - started, _cpu_seconds(server) - cpu_started
    if any(status != 200 for status, _ in answers):
        raise RuntimeError("The server refused a good request.")
    rows = []
    for peer, sounds in (("one batch of the same WAVs", bodies), ("one batch of their samples", waveforms)):
        alone, cpu_alone = isolated("benchmarks.serving:batch_seconds", model_path, sounds, rounds)
        rows.append(Row(f"serve: each WAV, from {CALLERS} callers", served / len(answers), peer, alone, target=0.8))
        rows.append(Row("the same, in the processor's time", cpu_served / len(answers), peer, cpu_alone, target=0.8))
    return rows


def _ask(port: int, route: str, body: bytes | None = None) -> None:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{route}", body) as response:
        response.read()


def _stream(port: int, samples: np.ndarray, rate: int) -> None:
    with connect(f"ws://127.0.0.1:{port}/stream?sample_rate={rate}", max_queue=None) as socket:
        for start in range(0, len(samples), rate // 10):
            socket.send(samples[start : start + rate // 10].tobytes())
        socket.send("end")
        if any("error" in json.loads(message) for message in socket):
            raise RuntimeError("The server refused a good stream.")


def routes(model_path: Path, folder: Path, longest_seconds: int = 600) -> list[Row]:
    """Each route for one caller, with short and long audio."""
    model = tfasc.load(model_path)
    rate = model.sample_rate
    joined = np.concatenate(_recordings(folder, model))
    with _command("serve", model_path, "--port=0") as server:
        port = _port(server)
        requests = {f"GET {route}": partial(_ask, port, route) for route in GET_ROUTES}
        for length in (1, longest_seconds):
            samples = np.resize(joined, length * rate)
            wav = _encoded(samples, rate)
            as_json = json.dumps({"signature_name": "wav", "instances": [{"b64": base64.b64encode(wav).decode()}]})
            requests[f"/predict, {length} s"] = partial(_ask, port, "/predict", wav)
            requests[f"/predict, {length} s of FLAC"] = partial(_ask, port, "/predict", _encoded(samples, rate, "FLAC"))
            requests[f"/timeline, {length} s"] = partial(_ask, port, "/timeline", wav)
            requests[f"/stream, {length} s"] = partial(_stream, port, samples, rate)
            requests[f":predict, {length} s"] = partial(_ask, port, "/v1/models/tfasc:predict", as_json.encode())
        return [Row(f"serve: {name}", taken) for name, taken in zip(requests, in_turns(*requests.values()))]


def _bad_bodies(good: bytes) -> list[bytes]:
    return [
        b"",
        np.random.default_rng(0).bytes(500_000),
        good[: len(good) // 2],
        good[:44],
        good[:24] + bytes(4) + good[28:],  # A rate of 0.
        b"#EXTM3U\n#EXTINF:1,\nother.wav\n",
        _encoded(np.zeros(3601 * 1000, np.int16), 1000, "FLAC"),  # Too long.
    ]


def _is_right(status: int, answer: Any, expected: Any) -> bool:
    if expected.error:
        return status in (400, 413) and "error" in answer
    if status != 200 or answer["label"] != expected.label:
        return False
    return all(abs(answer["probabilities"][name] - value) < 1e-4 for name, value in expected.probabilities.items())


def endurance(model_path: Path, folder: Path, requests: int = 10_000) -> list[Row]:
    model = tfasc.load(model_path)
    forms = itertools.cycle(["WAV", "FLAC", "WAV", "MP3"])
    good = [_encoded(samples, model.sample_rate, next(forms)) for samples in _recordings(folder, model)]
    bad = _bad_bodies(good[0])
    expected = dict(zip(good, model.predict(good)))
    expected |= dict.fromkeys(bad, model.predict([b""])[0])
    next_good, next_bad = itertools.cycle(good), itertools.cycle(bad)
    memory, wrong = [], 0
    with _command("serve", model_path, "--port=0") as server:
        port = _port(server)
        for _ in range(10):
            bodies = [next(next_good if number % 10 else next_bad) for number in range(requests // 10)]
            answers = _post_all(port, bodies)
            wrong += sum(not _is_right(*answer, expected[body]) for body, answer in zip(bodies, answers))
            memory.append(_megabytes(server))
    if wrong:
        raise RuntimeError(f"{wrong} of {requests:,} requests were answered wrongly.")
    return [
        Row(f"serve: memory after {requests // 5:,} requests, a tenth of them bad", memory[1], unit="MB"),
        Row(f"after {requests:,}, all answered rightly", memory[-1], target=FLAT * memory[1], unit="MB"),
    ]


def _endless_wav_header(rate: int) -> bytes:
    """As arecord writes it to a pipe."""
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    return b"RIFF" + struct.pack("<I", 2**31 + 36) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", 2**31)


def day(model_path: Path, folder: Path, hours: int = 24) -> list[Row]:
    model = tfasc.load(model_path)
    five_minutes = np.resize(np.concatenate(_recordings(folder, model)), 300 * model.sample_rate).tobytes()
    memory = []
    with _command("predict", model_path, "-", "--timeline", "--json") as command, ThreadPoolExecutor(1) as reader:
        last_end = reader.submit(lambda: max(json.loads(line)["end"] for line in command.stdout))
        started = time.perf_counter()
        with command.stdin as pipe:
            pipe.write(_endless_wav_header(model.sample_rate))
            for _ in range(hours):
                pipe.writelines([five_minutes] * 12)
                memory.append(_megabytes(command))
        if command.wait() or last_end.result() < hours * 3600 - 300:
            raise RuntimeError("The pipe was not answered to its end.")
        seconds = time.perf_counter() - started
    return [
        Row(f"the pipe: {hours} hours of audio", seconds, "real time", hours * 3600, target=1),
        Row("the pipe: memory after an hour", memory[0], unit="MB"),
        Row(f"after {hours} hours", memory[-1], target=FLAT * memory[0], unit="MB"),
    ]


def run(setup: Setup) -> list[Row]:
    run_folder = setup.scratch / "served run"
    quick = {"feature_store": setup.scratch / "store", "folds": 2}
    tfasc.run("default", setup.data, run_folder, overrides=quick, quiet=True)
    model_path = tfasc.export(run_folder, setup.scratch / "served.tflite")
    return [row for measure in (routes, throughput, endurance, day) for row in measure(model_path, setup.data)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="A run, an export or a .tflite file.")
    parser.add_argument("folder", type=Path, help=f"Of audio, from which {RECORDINGS} recordings are taken.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="Any of routes, throughput, endurance and day.")
    parser.add_argument("--seconds", type=int, default=600, help="The longer audio, for routes.")
    parser.add_argument("--timed-requests", type=int, default=640, help="For throughput.")
    parser.add_argument("--requests", type=int, default=10_000, help="For endurance.")
    parser.add_argument("--hours", type=int, default=24, help="For day.")
    options = parser.parse_args()
    measures: dict[str, Any] = {"routes": routes, "throughput": throughput, "endurance": endurance, "day": day}
    sizes = {
        "routes": options.seconds,
        "throughput": options.timed_requests,
        "endurance": options.requests,
        "day": options.hours,
    }
    rows: list[Row] = []
    for name in options.names or measures:
        rows += measures[name](options.model, options.folder, sizes[name])
    print(markdown([["work", "tfasc", "peer", "its time", "ratio", "target"], *(row.cells() for row in rows)]), end="")


if __name__ == "__main__":
    main()
