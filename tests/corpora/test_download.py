import functools
import hashlib
import http.server
import threading
import zipfile

import pytest

from tests.support import command
from tfasc import UserError
from tfasc.corpora import download


@pytest.fixture
def server(tmp_path):
    """Two archives on loopback: their catalogue entry, their folder, and the paths asked for."""
    site, asked = tmp_path / "site", []
    site.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    for name in ("meta", "audio"):
        with zipfile.ZipFile(site / f"{name}.zip", "w") as archive:
            archive.writestr(f"corpus/{name}/file.txt", name)
            archive.writestr("corpus/../../outside.txt", name)
    checksums = {
        f"{n}.zip": f"md5:{hashlib.md5((site / f'{n}.zip').read_bytes()).hexdigest()}" for n in ("meta", "audio")
    }
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=site)) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        yield {"url": f"http://127.0.0.1:{httpd.server_port}/", "archives": checksums}, site, asked
        httpd.shutdown()


def test_an_interrupted_download_keeps_its_finished_archives(server, tmp_path):
    source, site, asked = server
    target, ticks = tmp_path / "a/b", []
    (site / "audio.zip").rename(site / "away")
    with pytest.raises(UserError, match=r"audio\.zip could not be fetched"):
        download.fetch(source, target, lambda *_: None)
    (site / "away").rename(site / "audio.zip")
    (target / "meta/file.txt").write_text("edited")
    download.fetch(source, target, lambda *tick: ticks.append(tick))
    assert asked == ["/meta.zip", "/audio.zip", "/audio.zip"]
    assert [(target / name / "file.txt").read_text() for name in ("meta", "audio")] == ["edited", "audio"]
    assert ticks[-1] == ("audio.zip", *[(site / "audio.zip").stat().st_size] * 2)
    assert not list(tmp_path.rglob("outside.txt"))


def test_the_command_shows_the_licence_and_discards_a_wrong_archive(server, tmp_path):
    source, site, _ = server
    (site / "meta.zip").rename(site / "master.zip")
    done = command("download", "esc50", tmp_path / "esc", "--mirror", source["url"])
    assert done.returncode == 2
    assert "non-commercial" in done.stderr
    assert "does not have the checksum" in done.stderr
    assert not [path for path in (tmp_path / "esc").rglob("*") if path.is_file()]
