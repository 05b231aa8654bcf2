#!/usr/bin/env bash
# Classify a file with curl and sox: ./request.sh FILE [URL]
set -euo pipefail
url="${2:-http://localhost:8501/v1/models/scenes}:predict"

rate=$(curl -sS --fail-with-body -d '{"signature_name": "info", "instances": [0]}' "$url" |
  grep -o '"sample_rate": *[0-9]*' | grep -o '[0-9]*$')

# The model takes plain 16-bit WAV at its own rate. It goes through a file, since a piped WAV lacks its length.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
sox -D "$1" -b 16 -e signed-integer -c 1 -r "$rate" "$scratch/audio.wav"

{
  printf '{"signature_name": "wav", "instances": [{"b64": "'
  base64 <"$scratch/audio.wav" | tr -d '\n'
  printf '"}]}'
} | curl -sS --fail-with-body --data-binary @- "$url"
