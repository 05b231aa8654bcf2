import pytest

from tests.support import LDA, LSTM
from tfasc import UserError
from tfasc.config import loading


@pytest.mark.parametrize("name", loading.shipped())
def test_a_shipped_config_survives_being_written_out(name, tmp_path):
    config = loading.load(name)
    (tmp_path / "again.yaml").write_text(loading.dump(config, "again"))
    assert loading.load(tmp_path / "again.yaml").variants == config.variants


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("epoch=3", "epoch is not a setting. Did you mean epochs?"),
        ("members.lstm.model.unit=3", "members.lstm.model.unit is not a setting. Did you mean units?"),
        ("members.lstm.model.kind=lsmt", "members.lstm.model.kind is lsmt, which is unknown. Did you mean lstm?"),
        ("members.lstm.model.dropout=2", "members.lstm.model.dropout is 2, but should be less than 1."),
        ("members.lstm.model.learning_rate=.nan", "learning_rate is nan"),
        ("members.lstm-sa.augment.sequence.length=48", "does not divide the clip's 128 frames. Use 32 or 64."),
        ("members.lstm.features={kind: wef, wavelet: db99}", "members.lstm.features.wavelet is db99"),
        ("members.lstm-sa.model=svm", "members.lstm-sa.augment applies to networks"),
        ("members.lstm.sweep.model.units=[8, -1]", "members.lstm.sweep holds a value that cannot work"),
        ("members.lstm.tune.space.model.unitz=[8]", "Did you mean units?"),
        ("fusions.both.of=[lstm, lstm-as]", "fusions.both.of names lstm-as"),
        ("deploy=gru", "deploy is gru, which is not a system"),
        ("groups=(", "groups must be 'files', 'folders' or a regular expression"),
        ("members.lstm.features={kind: logmel, hop_samples: 220, hop_seconds: 0.1}", "hop_seconds are both given"),
        ("epochs", "must be KEY=VALUE"),
    ],
)
def test_a_mistake_names_its_key_and_the_fix(assignment, message):
    with pytest.raises(UserError) as error:
        loading.load("sequence-augmentation", loading.parse_overrides([assignment]))
    assert message in str(error.value)


def test_a_config_as_people_type_it(tmp_path):
    text = "members:\r\n  1:\r\n    features: LogMel\r\n    model: {kind: GRU, units: 8, learning_rate: 1e-3}\r\n"
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8-sig")
    model = loading.load(tmp_path / "c.yaml").members["1"].model
    assert (model.kind, model.units, model.learning_rate) == ("gru", (8,), 0.001)


def test_an_override_of_one_member_leaves_those_that_share_its_anchor():
    members = loading.load("wavelets-gru", {"members.wef.model.epochs": 3}).members
    assert [member.model.epochs for member in members.values()] == [50, 50, 3]


def test_top_level_epochs_override_every_network():
    variants = loading.load("wavelets-fusion", {"epochs": 7}).variants.values()
    assert [v.member.model.epochs for v in variants if v.member.model.kind == "gru"] == [7, 7, 7]


def test_a_sweep_with_seeds_is_their_product():
    member = {**LSTM, "sweep": {"model.units": [4, [4, 2]]}, "seeds": [1, 2]}
    config = loading.load({"members": {"a": member, "b": LDA}, "fusions": {"f": {"of": ["a/units=4", "b"]}}})
    assert config.variants["a/units=4-2/seed=2"].member.model.units == (4, 2)
    assert config.parts("f") == ("a/units=4/seed=1", "a/units=4/seed=2", "b")


def test_each_kind_of_a_sweep_has_its_own_defaults_in_the_stored_config_too(tmp_path):
    member = {"features": "wpte", "model": "lda", "sweep": {"features.kind": ["wpte", "wef"]}}
    config = loading.load({"members": {"a": member}})
    (tmp_path / "stored.yaml").write_text(loading.dump(config, ""))
    for each in (config, loading.load(tmp_path / "stored.yaml")):
        assert [variant.member.features.wavelet for variant in each.variants.values()] == ["rbio3.3", "db7"]


@pytest.mark.parametrize("sweep", [{"model.epochs": [5, 9]}, {"model": ["gru", {"kind": "lstm", "epochs": 9}]}])
def test_top_level_epochs_override_a_sweep(sweep):
    config = loading.load({"epochs": 2, "members": {"a": {"features": "logmel", "model": "cnn", "sweep": sweep}}})
    assert [variant.member.model.epochs for variant in config.variants.values()] == [2, 2]


def test_a_length_that_is_set_replaces_the_one_in_the_other_unit():
    in_samples = loading.load("demo", {"members.lstm.features.hop_samples": 100})
    in_seconds = loading.load("sequence-augmentation", {"members.lstm.features.hop_seconds": 0.1})
    assert [config.members["lstm"].features.framing(8000)[1] for config in (in_samples, in_seconds)] == [100, 800]


def test_a_config_stored_with_lengths_in_both_units_keeps_the_seconds():
    stored = {"view": "frames", "episode_seconds": 1, "functionals": ["max"], "bands": 64, "low_hz": 0}
    lengths = {"frame_samples": 1024, "hop_samples": 300, "hop_seconds": 0.1}
    assert loading.features({"kind": "logmel", **stored, **lengths}).framing(8000) == (1024, 800)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 5000, "nested more than"),
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "refers to itself"),
        ("#" * 300_000, "too large"),
        ("epochs: 1\nepochs: 2", "epochs is given twice"),
        ("a: !!python/object/apply:os.getpid []", "not usable YAML"),
        ("", "must hold keys"),
    ],
    ids=lambda value: value[:16],
)
def test_unusable_yaml_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UserError, match=f"c.yaml .*{cause}"):
        loading.load(tmp_path / "c.yaml")
