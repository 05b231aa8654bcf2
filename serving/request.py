"""Classify a file over REST, without tfasc or TensorFlow: python request.py FILE [URL]"""

import base64
import io
import json
import sys
import urllib.error
import urllib.request
from typing import Any

import soundfile
import soxr


def post(url: str, signature: str, instance: Any) -> dict[str, Any]:
    body = json.dumps({"signature_name": signature, "instances": [instance]}).encode()
    try:
        with urllib.request.urlopen(f"{url}:predict", body, timeout=60) as response:
            return json.load(response)["predictions"][0]
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["error"])


def main(file: str, url: str = "http://localhost:8501/v1/models/scenes") -> None:
    rate = post(url, "info", 0)["sample_rate"]
    samples, own_rate = soundfile.read(file, always_2d=True)
    wav = io.BytesIO()
    soundfile.write(wav, soxr.resample(samples.mean(axis=1), own_rate, rate), rate, "PCM_16", format="WAV")
    answer = post(url, "wav", {"b64": base64.b64encode(wav.getvalue()).decode()})
    print(answer["label"], f"{max(answer['probabilities']):.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
