import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

import tfasc
from tests.support import ROOT, command, index, launch, noise, rows
from tfasc.config import loading
from tfasc.config.features import FEATURES
from tfasc.config.member import Member
from tfasc.config.models import MODELS
from tfasc.config.run import Config
from tfasc.config.search import Tune
from tfasc.features import weights

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS = {Config, Member, Tune, *FEATURES.values(), *MODELS.values()}
TUTORIALS = {  # By the README's heading.
    "Scenes to classify": "tutorial.md",
    "A sound to find": "tutorial-detector.md",
    "A paper to repeat": "tutorial-paper.md",
}
HAS_WEIGHTS = (weights.folder() / weights.YAMNET).is_file()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(text):
    lines = [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]
    return [line.partition("#")[0].split()[1:] for line in lines if line.startswith("tfasc ")]


def of_case(heading):
    """The commands of a case's tutorial, less those that need the network or never end. They have their own tests."""
    written = commands((ROOT / "docs" / TUTORIALS[heading]).read_text())
    runnable = [words for words in written if words[0] not in ("download", "serve")]
    return [[*words, "--csv"] if words[0] == "review" else words for words in runnable]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_case_of_the_readme_has_only_commands_of_its_tutorial():
    """So that they are run too."""
    for section in PAGES[0].read_text().split("\n## "):
        heading = section.partition("\n")[0]
        if heading in TUTORIALS:
            tested = commands((ROOT / "docs" / TUTORIALS[heading]).read_text())
            assert commands(section)
            assert not [words for words in commands(section) if words not in tested]
        else:
            assert not commands(section)


def test_the_readme_lists_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text())
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@pytest.mark.slow
def test_the_commands_for_scenes_run(own_corpus, tmp_path):
    (own_corpus / "manifest.csv").unlink()
    shutil.copy(own_corpus / "low-slow/place0-0.wav", tmp_path / "street.wav")
    own_corpus.rename(tmp_path / "my_sounds")
    local = of_case("Scenes to classify")
    assert {words[0] for words in local} == {"check", "train", "predict", "review", "compare", "export"}
    for words in local:
        if {"best", "compare"} & set(words) and not HAS_WEIGHTS:
            continue
        done = launch(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert not re.search("tensorflow|absl|oneDNN|Warning", done.stderr)
    (script,) = blocks(PAGES[0], "python")
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split()[-1] == "low-slow", done.stderr


@pytest.mark.slow
@pytest.mark.skipif(not HAS_WEIGHTS, reason="YAMNet's weights are not downloaded")
def test_the_commands_for_a_sound_run(tmp_path):
    rate = 16_000
    bark = 0.2 * np.hanning(rate) * np.sin(2 * np.pi * 900 * np.arange(rate) / rate)
    night = noise(120 * rate)
    for start in (20, 70):
        night[start * rate : (start + 1) * rate] += bark
    audio = {"my_examples/dog/1.wav": bark, "my_examples/dog/2.wav": bark[::2], "my_recordings/night.wav": night}
    for name, samples in audio.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, samples, rate)
    printed = []
    for words in of_case("A sound to find"):
        done = command(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout)
    assert printed[0].startswith("Task: find 1 class of sound")
    assert printed[0].endswith("Next: tfasc detect runs/dog my_recordings --out found\n")
    assert {row["label"] for row in rows(tmp_path / "found/detections.csv")} == {"dog"}


@pytest.mark.slow
def test_the_commands_for_a_paper_run(corpus, tmp_path):
    shutil.copytree(corpus, tmp_path / "data/tut2016")
    for words in of_case("A paper to repeat"):
        is_training = words[0] == "train"
        done = command(*words, *(["--set", "epochs=1"] if is_training else []), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert not is_training or re.search(r"\nlstm .*\nlstm-sa ", done.stdout)


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "extending.md"], ids=lambda page: page.name)
def test_the_docs_configs_are_valid_and_their_links_resolve(page):
    for text in blocks(page, "yaml"):
        assert loading.load(yaml.safe_load(text)).systems
    for name in re.findall(r"--config ([a-z-]+)(?=[\s`])", page.read_text()):
        assert name in loading.shipped()
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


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
    assert json.loads((run / "metrics.json").read_text())["deploy"] == "both"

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
