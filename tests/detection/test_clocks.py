import struct

import pytest

from tests.detection.seasons import Meter, record
from tests.support import rows

COMMENT = b"Recorded at 06:00:00 12/04/2026 (%b) by AudioMoth 24E144085F256163 at medium gain.\0\0"


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def audiomoth(zone):
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", COMMENT % zone))


def wamd(*fields):
    return chunk(b"wamd", b"".join(struct.pack("<HI", number, len(text)) + text for number, text in fields))


def bext(when):
    return chunk(b"bext", bytes(320) + when + bytes(264))


def heard(folder, name, before=b"", after=b"", **options):
    """The time of an event 2 s into a file with these chunks around its samples, and the file's row."""
    path = record(folder / "audio" / name, (2, 3, 1.0), seconds=4)
    content = path.read_bytes()
    body = b"WAVE" + before + content[12:] + after
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    words = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
    Meter().run("detect", folder / "audio", "--out", folder / "found", *words)
    return rows(folder / "found/detections.csv")[0]["time"], rows(folder / "found/files.csv")[0]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20260412_235959.WAV", "2026-04-13T00:00:01.000"),
        ("24E144085F256163_20260412_050000.WAV", "2026-04-12T05:00:02.000"),
        ("S4A01234_20260412_050000.wav", "2026-04-12T05:00:02.000"),
        ("SM3_0+1_20260412$050000.wav", "2026-04-12T05:00:02.000"),
        ("2026-04-12 05.00.00.wav", "2026-04-12T05:00:02.000"),
        ("20260412T050000+1000_site.wav", "2026-04-12T05:00:02.000+10:00"),
        ("20260412_050000-0600.wav", "2026-04-12T05:00:02.000"),
        ("5E0BE100.WAV", "2020-01-01T00:00:02.000+00:00"),
        ("20261312_050000.wav", ""),
        ("19700101_000000.WAV", ""),
        ("20260412_050000T.WAV", ""),
        ("61234567.wav", ""),
        ("walk.wav", ""),
    ],
)
def test_a_name_gives_the_time(tmp_path, name, time):
    assert heard(tmp_path, name)[0] == time


@pytest.mark.parametrize(
    ("chunks", "time"),
    [
        ({"before": audiomoth(b"UTC")}, "06:00:02.000+00:00"),
        ({"before": audiomoth(b"UTC-3:30")}, "06:00:02.000-03:30"),
        (
            {"after": chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2026-04-12T06:00:00.5+02:00\n")},
            "06:00:02.500+02:00",
        ),
        ({"after": wamd((1, b"SM4"), (5, b"2026-04-12 06:00:00-04:00"))}, "06:00:02.000-04:00"),
        ({"before": bext(b"2026:04:1206-00-00")}, "06:00:02.000"),
    ],
)
def test_a_header_gives_the_time(tmp_path, chunks, time):
    assert heard(tmp_path, "walk.wav", **chunks)[0] == f"2026-04-12T{time}"


@pytest.mark.parametrize(
    ("name", "header", "time", "warns"),
    [
        ("20260412_050000.WAV", audiomoth(b"UTC+1"), "2026-04-12T06:00:02.000+01:00", False),
        ("20260101_050000.WAV", audiomoth(b"UTC+1"), "2026-04-12T06:00:02.000+01:00", True),
        ("20260101_050000.WAV", bext(b"2026-04-1206:00:00"), "2026-01-01T05:00:02.000", True),
    ],
)
def test_a_name_and_a_header_that_differ_by_more_than_a_zone_are_told_of(tmp_path, name, header, time, warns):
    found, row = heard(tmp_path, name, header)
    assert (found, "different times" in row["warnings"]) == (time, warns)


@pytest.mark.parametrize(
    ("name", "options", "time"),
    [
        ("a 12.04.26-0500.wav", {"time_pattern": "%d.%m.%y-%H%M"}, "2026-04-12T05:00:02.000"),
        (
            "2026-04-12/0500.wav",
            {"time_pattern": "%Y-%m-%d/%H%M", "timezone": "UTC-5"},
            "2026-04-12T05:00:02.000-05:00",
        ),
        ("20260412_050000.wav", {"time_pattern": "%d.%m.%y-%H%M"}, ""),
        ("20260329_015959.wav", {"timezone": "Europe/Berlin"}, "2026-03-29T03:00:01.000+02:00"),
        ("20260412T050000Z.wav", {"timezone": "+05:30"}, "2026-04-12T10:30:02.000+05:30"),
    ],
)
def test_a_pattern_and_a_zone_can_be_given(tmp_path, name, options, time):
    assert heard(tmp_path, name, **options)[0] == time
