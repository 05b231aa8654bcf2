"""`tfasc review` on a pool of 100,000 segments: the time to open its page, and to answer a key there."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import soundfile
from playwright.sync_api import sync_playwright

import tfasc
from benchmarks.common import Row, Setup, generate

RATE = 8000
FILES, SECONDS_PER_FILE = 100, 1000
KEYS = 40
CONFIG = {"members": {"lda": {"features": {"kind": "logmel", "view": "summary"}, "model": "lda"}}, "unknown": True}
# From a key to the frame that shows the next item, and to the decision being on the disk.
PRESS = """async () => {
    const start = performance.now();
    const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    await frame();
    const shown = performance.now();
    while (document.getElementById("saving").textContent !== "Saved") await frame();
    return [(shown - start) / 1000, (performance.now() - start) / 1000];
}"""


def _write_pool(corpus: Path, folder: Path) -> Path:
    """Each second is two of the corpus's recordings, mixed."""
    rng = np.random.default_rng(0)
    clips = np.array([soundfile.read(path, dtype="float32")[0] for path in sorted(corpus.glob("*/*.wav"))])
    folder.mkdir()
    for number in range(FILES):
        first, second = rng.choice(clips, (2, SECONDS_PER_FILE))
        mixed = first + rng.random((SECONDS_PER_FILE, 1)) * second
        soundfile.write(folder / f"{number}.wav", mixed.ravel(), RATE, "ULAW")
    return folder


@contextmanager
def _reviewing(run: Path, pool: Path) -> Iterator[tuple[str, float, float]]:
    """The page's address, the seconds until it was printed, and the gigabytes that the server then held."""
    started = time.perf_counter()
    words = [sys.executable, "-m", "tfasc", "review", str(run), "--unlabelled", str(pool)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            (address,) = [word for word in server.stdout.readline().split() if word.startswith("http://")]
            yield address, time.perf_counter() - started, psutil.Process(server.pid).memory_info().rss / 1e9
        finally:
            server.terminate()


def _key_seconds(address: str) -> np.ndarray:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page()
        page.goto(f"{address}/#proposal")
        times = []
        for _ in range(KEYS):
            page.wait_for_selector("#timeline img[src^='blob:']")
            times.append(page.evaluate(PRESS))
    return np.median(times, axis=0)


def run(setup: Setup) -> list[Row]:
    corpus = generate(setup.scratch / "seconds", 150, length=1, rate=RATE)
    settings = {"feature_store": setup.scratch / "store", "simulate": False, "groups": "files"}
    trained = tfasc.run(CONFIG, corpus, setup.scratch / "seconds-run", overrides=settings, quiet=True, workers=1).out
    pool = _write_pool(corpus, setup.scratch / "pool")
    with _reviewing(trained, pool) as (address, first_seconds, gigabytes):
        shown_seconds, saved_seconds = _key_seconds(address)
    with _reviewing(trained, pool) as (_, later_seconds, _):
        return [
            Row(f"review: scanning {FILES * SECONDS_PER_FILE:,} segments of 1 s with one LDA", first_seconds),
            Row("review: its memory then", gigabytes, unit="GB"),
            Row("review: opening that pool again", later_seconds),
            Row("review: from a key to the next item", shown_seconds, target=0.1),
            Row("review: from a key to its saved decision", saved_seconds),
        ]
