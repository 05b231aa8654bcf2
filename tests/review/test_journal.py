import pytest

from tfasc.errors import UserError
from tfasc.review.items import SUSPECT, Decision, Item, asked
from tfasc.review.journal import Journal


def decision(file, labels):
    return Decision(Item(SUSPECT, asked(file, 0.0, None, 1.0, ("bus",)), ("park",), (("park", 0.9),), 0.9), labels)


A, B, A_AGAIN = decision("/a\udce9.wav", ("park",)), decision("/b.wav", None), decision("/a\udce9.wav", ("bus",))


def test_undoing_a_second_decision_restores_the_first_after_a_restart_too(tmp_path):
    journal = Journal(tmp_path)
    for each in (A, B, A_AGAIN):
        journal.add(each)
    assert Journal(tmp_path).decisions() == [A_AGAIN, B]
    with pytest.raises(UserError, match="not the last decision"):
        journal.undo(B.item.id)
    Journal(tmp_path).undo(A.item.id)
    assert Journal(tmp_path).decisions() == [A, B]


def test_a_crash_at_any_byte_loses_only_the_decision_being_saved(tmp_path):
    journal = Journal(tmp_path)
    journal.add(A)
    first_length = journal.path.stat().st_size
    journal.add(B)
    content = journal.path.read_bytes()
    for length in [*range(first_length, len(content), 37), len(content) - 1]:
        journal.path.write_bytes(content[:length])
        Journal(tmp_path).add(A_AGAIN)
        survivors = [A, B] if length == len(content) - 1 else [A]
        assert Journal(tmp_path).history == [*survivors, A_AGAIN]


def test_a_damaged_line_is_named(tmp_path):
    journal = Journal(tmp_path)
    journal.add(A)
    journal.path.write_bytes(b"{}\n" + journal.path.read_bytes())
    with pytest.raises(UserError, match=r"decisions\.jsonl, line 1, is damaged"):
        Journal(tmp_path)
