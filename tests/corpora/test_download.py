import csv
import functools
import hashlib
import http.server
import io
import shutil
import tarfile
import threading
import zipfile

import pytest

from tests.support import command
from tfasc import UserError
from tfasc.corpora import download
from tfasc.features import weights


def checksum(path):
    return f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}"


@pytest.fixture
def server(tmp_path):
    """Two archives on loopback: their catalogue entry, their folder, and each request's path and User-Agent."""
    site, asked = tmp_path / "site", []
    site.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append((self.path, self.headers["User-Agent"]))

    for name in ("meta", "audio"):
        with zipfile.ZipFile(site / f"{name}.zip", "w") as archive:
            archive.writestr(f"corpus/{name}/file.txt", name)
    checksums = {name: checksum(site / name) for name in ("meta.zip", "audio.zip")}
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=site)) as httpd:
        threading.Thread(target=httpd.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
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
    assert [path for path, _ in asked] == ["/meta.zip", "/audio.zip", "/audio.zip"]
    assert all(agent.startswith("tfasc/") for _, agent in asked)
    assert [(target / name / "file.txt").read_text() for name in ("meta", "audio")] == ["edited", "audio"]
    assert ticks[-1] == ("audio.zip", *[(site / "audio.zip").stat().st_size] * 2)


def test_the_command_shows_the_licence_and_discards_a_wrong_archive(server, tmp_path):
    source, site, _ = server
    (site / "meta.zip").rename(site / next(iter(download.entry("esc50")["archives"])))
    done = command("download", "esc50", tmp_path / "esc", "--mirror", source["url"])
    assert done.returncode == 2
    assert "non-commercial" in done.stderr
    assert "does not have the checksum" in done.stderr
    assert not [path for path in (tmp_path / "esc").rglob("*") if path.is_file()]


def fetch_tar(server, target, members):
    source, site, _ = server
    with tarfile.open(site / "all.tar.gz", "w:gz") as archive:
        for member in members:
            member.size = 2 if member.isfile() else 0
            archive.addfile(member, io.BytesIO(b"ok"))
    download.fetch({**source, "archives": {"all.tar.gz": checksum(site / "all.tar.gz")}}, target, lambda *_: None)


def test_a_tar_archive_gives_its_plain_files_and_no_links(server, tmp_path):
    link = tarfile.TarInfo("corpus/audio")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    fetch_tar(server, tmp_path / "out", [link, tarfile.TarInfo("./corpus/audio/1.wav")])
    assert (tmp_path / "out/audio/1.wav").read_text() == "ok"
    assert not (tmp_path / "1.wav").exists()


@pytest.mark.parametrize("name", ["corpus/../../outside.txt", "corpus\\..\\outside.txt", "{}/outside.txt"])
def test_a_name_that_leaves_the_folder_is_refused(server, tmp_path, name):
    with pytest.raises(UserError, match="would lie outside"):
        fetch_tar(server, tmp_path / "a/b", [tarfile.TarInfo(name.format(tmp_path))])
    assert not list(tmp_path.rglob("*outside.txt"))


def test_the_catalogue_has_the_published_addresses_and_checksums(real_data):
    with (real_data / "metadata/downloads.tsv").open() as file:
        published = {row["url"]: f"md5:{row['md5']}" for row in csv.DictReader(file, delimiter="\t")}
    sources = [download.entry(name) for name in download.names()]
    corpora = [source for source in sources if not source.get("weights")]
    assert {source["url"] + name: md5 for source in corpora for name, md5 in source["archives"].items()} == published


def test_yamnet_goes_to_the_folder_of_models(server, tmp_path, monkeypatch):
    real = weights.folder() / weights.YAMNET
    if not real.is_file():
        pytest.skip("YAMNet's weights have not been downloaded")
    source, site, _ = server
    shutil.copy(real, site)
    monkeypatch.setenv("TFASC_MODELS", str(tmp_path / "models"))
    done = command("download", "yamnet", "--mirror", source["url"])
    assert "4 MB. Licence: Apache-2.0" in done.stderr
    assert weights.yamnet().read_bytes() == real.read_bytes()
