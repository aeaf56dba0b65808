from c2f_hf.data.checks import hold_out
from c2f_hf.data.pairs import Pairs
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
