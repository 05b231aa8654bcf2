"""Callers' segments joined into one batch, which a model scores sooner than it would each alone."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from tfasc.inference.inputs import Arrays, Call, count_rows, joined_rows, some_rows


class _Job(NamedTuple):
    signature: str
    inputs: Arrays
    outputs: Future[Arrays]

    @property
    def rows(self) -> int:
        return count_rows(self.inputs)


class Batcher:
    """A `Call` for many threads. Nobody waits for a batch to fill: it is whatever came while the model was busy."""

    def __init__(self, call: Call, max_rows: int) -> None:
        self._call = call
        self._max_rows = max_rows
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1, "model")

    def __call__(self, signature: str, inputs: Arrays) -> Arrays:
        job = _Job(signature, inputs, Future())
        self._waiting.append(job)
        self._thread.submit(self._run_next)
        return job.outputs.result()

    def _run_next(self) -> None:
        if not self._waiting:  # An earlier batch took them all.
            return
        jobs = [self._waiting.popleft()]
        rows = jobs[0].rows
        while self._waiting:
            following = self._waiting[0]
            rows += following.rows
            if following.signature != jobs[0].signature or rows > self._max_rows:
                break
            jobs.append(self._waiting.popleft())
        self._run(jobs)

    def _run(self, jobs: list[_Job]) -> None:
        try:
            outputs = self._call(jobs[0].signature, joined_rows([job.inputs for job in jobs]))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].outputs.set_exception(error)
                return
            for job in jobs:  # So that the failure reaches only the caller who caused it.
                self._run([job])
            return
        start = 0
        for job in jobs:
            job.outputs.set_result(some_rows(outputs, start, job.rows))
            start += job.rows
