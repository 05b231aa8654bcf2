from tests.support import ROOT, rows
from tfasc.detection.folder import open_folder


def test_a_folder_of_format_1_gives_its_table_again_from_its_steps():
    folder = ROOT / "tests/fixtures/detections-format-1"
    stored = [
        (row["file"], float(row["start"]), float(row["end"]), row["label"]) for row in rows(folder / "detections.csv")
    ]
    found = [(each.file, each.start, each.end, each.label) for each in open_folder(folder).detections()]
    assert found == stored != []
