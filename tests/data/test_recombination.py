from c2f_hf.augment.recombination import recombine
from c2f_hf.checkpoint.registry import language_class

PAIRS = [
    ("rivers in ohio", "rivers(state('ohio'))"),
    ("rivers in the largest state", "rivers(largest(states))"),
    ("lakes in ohio", "lakes(state('ohio'))"),
    ("lakes in new york", "lakes(state('new york'))"),
    ("length of the nile", "length(river('nile'))"),
]


def test_exactly_the_pairs_that_follow_are_made():
    language = language_class("generic")(
        structure="rivers lakes length state river largest states".split()
    )
    assert set(recombine(PAIRS, language, 50, seed=0)) == {
        ("rivers in new york", "rivers(state('new york'))"),
        ("lakes in the largest state", "lakes(largest(states))"),
    }


def test_a_corpus_without_copies_gives_nothing():
    assert recombine([("stop", "halt()")], language_class("python")(), 5, seed=0) == []


def test_one_huge_pair_is_not_multiplied():
    names = [f"w{k}" for k in range(600)]
    pairs = [(f"call {name}", f"{name}()") for name in "abcdefgh"]
    pairs += [(f"drop {name}", f"{name}()") for name in "ijk"]
    huge = "call f " + " ".join(names), f"f({', '.join(names)})"
    made = recombine([*pairs, huge], language_class("python")(), 10, seed=0)
    assert made and max(len(text) for text, _ in made) < 10
