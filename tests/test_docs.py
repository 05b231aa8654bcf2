import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

import tfasc
from tests.support import ROOT, command, index, launch, noise
from tfasc.config import loading
from tfasc.config.features import FEATURES
from tfasc.config.member import Member
from tfasc.config.models import MODELS
from tfasc.config.run import Config
from tfasc.config.search import Tune
from tfasc.features import weights

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS = {Config, Member, Tune, *FEATURES.values(), *MODELS.values()}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("tfasc ")]
    return [line.partition("#")[0].split()[1:] for line in lines]


def test_the_tutorial_has_the_readmes_commands():
    """So that they are run too."""
    tested = [sorted(words) for words in commands(PAGES[0])]
    others = [words for words in commands(ROOT / "docs/tutorial.md") if sorted(words) not in tested]
    assert not others


@pytest.mark.slow
def test_the_readmes_commands_run(own_corpus, tmp_path):
    (own_corpus / "manifest.csv").unlink()
    shutil.copy(own_corpus / "low-slow/place0-0.wav", tmp_path / "street.wav")
    own_corpus.rename(tmp_path / "my_sounds")
    local = commands(PAGES[0])
    not_run = {"download", "serve"}  # A server never ends, and has tests of its own.
    assert {words[0] for words in local} == {"check", "train", "predict", "review", "compare", "export", *not_run}
    has_weights = (weights.folder() / weights.YAMNET).is_file()
    for words in local:
        if words[0] in not_run or ({"best", "compare"} & set(words) and not has_weights):
            continue
        done = launch(*words, *(["--csv"] if words[0] == "review" else []), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert not re.search("tensorflow|absl|oneDNN|Warning", done.stderr)
    (script,) = blocks(PAGES[0], "python")
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split()[-1] == "low-slow", done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "extending.md"], ids=lambda page: page.name)
def test_the_docs_configs_are_valid_and_their_links_resolve(page):
    for text in blocks(page, "yaml"):
        assert loading.load(yaml.safe_load(text)).systems
    for name in re.findall(r"--config ([a-z-]+)(?=[\s`])", page.read_text()):
        assert name in loading.shipped()
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_every_setting_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    assert not [key for settings in SETTINGS for key in settings.model_fields if f"`{key}`" not in text]


def test_the_features_example_gives_what_it_says():
    (script,) = blocks(ROOT / "docs/config.md", "python")
    exec(script, names := {})
    assert names["frames"].shape == (49, len(names["names"])) == (49, 255)


def test_the_plugin_example_trains_tunes_fuses_and_exports_and_an_edit_redoes_its_work(corpus, common, tmp_path):
    page, run, plugin = ROOT / "docs/extending.md", tmp_path / "run", tmp_path / "mine.py"
    plugin.write_text(blocks(page, "python")[0])
    (tmp_path / "mine.yaml").write_text(blocks(page, "yaml")[0])
    words = ["train", "--config=mine.yaml", "--data", corpus, "--out", run, "--workers=1"]
    words.append(f"--set=feature_store={common / 'store'}")
    assert "needs --plugin" in command(*words, cwd=tmp_path).stderr
    words.append("--plugin=mine.py")
    assert "Did you mean filters?" in command(*words, "--set=members.mine.model.filter=1", cwd=tmp_path).stderr
    done = command(*words, cwd=tmp_path)
    assert "trial 2" in done.stderr
    assert "Next: tfasc predict" in done.stdout
    assert index(run)["deploy"] == "both"

    before = index(run)["systems"]
    plugin.write_text(plugin.read_text().replace("1e-8", "1e-6"))
    assert command(*words, "--set=members.mine.tune=null", cwd=tmp_path).returncode == 0
    after = index(run)["systems"]
    assert after["ours"] == before["ours"]
    assert len(list((common / "store").glob("loudness-*"))) == 2

    plugin.unlink()
    assert tfasc.load(tfasc.export(run, tmp_path / "export")).predict(noise(8000), 8000).label in index(run)["classes"]


@pytest.mark.slow
def test_a_wheel_holds_the_shipped_configs_and_answers_mistakes_without_tensorflow(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "-q", "--wheel", "--python", sys.executable, "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert {path.stem for path in tmp_path.glob("site/tfasc/configs/*")} == set(loading.shipped())
    assert (tmp_path / "site/tfasc/report/page.html").exists()
    for words, status in ((["--help"], 0), (["--config", "wavelets-svm", "--set", "epoch=1"], 2)):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "tfasc.train", *words],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        )
        assert done.returncode == status
        assert not re.search("tensorflow|Traceback", done.stderr)
    assert "Did you mean epochs?" in done.stderr
