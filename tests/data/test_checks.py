import pytest

from c2f_hf.checkpoint.registry import choose_language
from c2f_hf.examples.holding_out import hold_out, lessons_of
from c2f_hf.readers.pairs import Pairs
from tests.support import write_pairs


def test_the_report_names_each_problem_with_its_row(c2f, tmp_path):
    train = [
        ("call f", "f()"),
        ("call f", "f( )"),
        ("call g", "g()"),
        ("call g", "g(g)"),
        ("oops", "f("),
        ("", "f()"),
        ("the answer", "42"),
    ]
    validation = [("call  f", "f()"), ("the secret", "1234"), ("the answer again", "42")]
    status, out, _ = c2f(
        *("check", write_pairs(tmp_path / "train.csv", train), "--language", "python"),
        *("--validation-file", write_pairs(tmp_path / "dev.csv", validation)),
    )
    assert status == 2
    assert "5 usable pairs of 7" in out
    assert "utterance median 2, longest 2; sketch median 3, longest 4" in out
    assert [line.strip() for line in out.splitlines() if line.startswith("    ")] == [
        "row 6: not valid Python: '(' was never closed",
        "row 7: the utterance is empty",
        "rows 4 and 5: 'call g'",
        "row 8: '42'",
        "row 3: '1234'",
        "row 2 is training row 2",
    ]


def test_a_clean_file_passes_and_its_language_is_announced(c2f, tmp_path):
    status, out, _ = c2f(
        "check", write_pairs(tmp_path / "p.csv", [("all of t", "SELECT * FROM t")])
    )
    assert status == 0
    assert out.startswith("Language: sql (detected")


def test_holding_out_is_seeded_and_keeps_repeats_together():
    pairs = Pairs("p", list(range(100)), [f"u{n // 2}" for n in range(100)], ["t"] * 100)
    train, held = hold_out(pairs, 10, seed=1)
    assert len(held) == 10
    assert sorted(train.rows + held.rows) == pairs.rows
    assert not set(train.utterances) & set(held.utterances)
    assert hold_out(pairs, 10, seed=1)[1] == held != hold_out(pairs, 10, seed=2)[1]


@pytest.mark.parametrize(
    "target",
    ['{{"{}": "{}"}}', '{{"arguments": {{"room": "{1}"}}, "name": "{0}"}}', "home.{}('{}')"],
)
def test_a_calls_only_example_stays_in_training(target):
    rooms = "attic cellar garage hall kitchen porch study pantry".split()
    lone = list(zip(("air", "dry", "dim", "mute"), rooms, strict=False))
    calls = [(verb, room) for verb in ("heat", "light", "lock") for room in rooms] + lone
    texts, targets = [f"{v} the {r}" for v, r in calls], [target.format(*call) for call in calls]
    pairs = Pairs("p", list(range(len(calls))), texts, targets)
    lessons = lessons_of(pairs, choose_language(texts, targets, None))
    for seed in range(20):
        train, held = hold_out(pairs, 8, seed, lessons)
        assert len(held) == 8 and set(texts[-4:]) <= set(train.utterances)


def test_near_duplicates_stay_on_one_side_and_count_as_overlap(c2f, tmp_path):
    forms = ("light room {}", "Light  Room {}.", "“LIGHT room {}”, 🙂")
    texts = [form.format(n) for n in range(10) for form in forms]
    pairs = Pairs("p", list(range(30)), texts, ["f()"] * 30)
    _, held = hold_out(pairs, 7, seed=0)
    assert len(held) == 6 and len({row // 3 for row in held.rows}) == 2
    files = [write_pairs(tmp_path / f"{k}.csv", [(texts[k], "f()")]) for k in (0, 1)]
    assert "row 2 is training row 2" in c2f("check", files[0], "--test-file", files[1])[1]


def test_a_target_that_needs_a_dialect_is_reported(c2f, tmp_path):
    path = write_pairs(
        tmp_path / "p.csv", [(r"find C:\tmp", r"SELECT a FROM t WHERE b = 'C:\tmp'")]
    )
    assert "train with --dialect" in c2f("check", path)[1]
    assert "--dialect" not in c2f("check", path, "--dialect", "sqlite")[1]
