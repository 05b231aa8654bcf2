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
        ("groups=(", "groups must be 'folders' or a regular expression"),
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
