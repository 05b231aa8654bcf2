import pytest

from tfasc.corpora.readers import labelling, layouts
from tfasc.errors import UserError
from tfasc.files import csv_text


def listing(tmp_path, rows, setting=None):
    (tmp_path / "manifest.csv").write_text(csv_text(rows))
    return labelling.settle(layouts.read(tmp_path), setting)


def short_ranges(*between):
    header = ("file", "label", "start", "end", "between")
    return [header, ("a.wav", "bus", 20, 22, between[0]), ("b.wav", "park", "", "", between[1])]


def test_the_column_between_decides_whether_short_ranges_are_events(tmp_path):
    def has_events(rows, setting=None):
        return listing(tmp_path, rows, setting).recordings[0].events is not None

    assert has_events(short_ranges("", ""))
    assert not has_events(short_ranges("unlabelled", "Unlabelled"))
    assert has_events(short_ranges("unlabelled", "unlabelled"), setting="background")


@pytest.mark.parametrize("cells", [("unlabelled", "background"), ("silence", "silence")])
def test_the_column_between_must_have_one_known_value(tmp_path, cells):
    with pytest.raises(UserError, match="the column between"):
        listing(tmp_path, short_ranges(*cells))


def test_names_that_were_written_inert_are_read_back_exactly(tmp_path):
    rows = [("a.wav", "-6dB", "=site"), ("b.wav", "'tis", "@home")]
    recordings = listing(tmp_path, [("file", "label", "group"), *rows]).recordings
    assert [(each.file, each.label, each.group) for each in recordings] == rows
