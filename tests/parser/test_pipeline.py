import itertools
import os
import random
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import transformers

from c2f_hf import InputError, train
from tests.support import tiny, write_pairs


def test_the_shipped_parser(django):
    result = django("call the function func")
    assert result.keys() == {"output", "sketch", "confidence", "valid"}
    assert (result["output"], result["sketch"], result["valid"]) == ("func()", "NAME ( )", True)
    assert django("call the function größe_变量")["output"] == "größe_变量()"


@pytest.mark.parametrize("ending", ["", "."])
def test_the_closing_full_stop_is_optional(django, ending):
    assert django("call the function zorble" + ending)["output"] == "zorble()"


def test_a_small_model_copies_names_that_it_never_saw(trained):
    parser = transformers.pipeline("semantic-parsing", model=str(trained))
    cases = {
        "call the function zorble": "zorble()",
        "pass qux_9 to the function Frobnicate": "Frobnicate(qux_9)",
        "append żółw to the list wombats": "wombats.append(żółw)",
        "set plinth to 40961": "plinth = 40961",
        "print 'Purple  Otters'": "print('Purple  Otters')",
    }
    assert [result["output"] for result in parser(list(cases))] == list(cases.values())


def test_a_supplied_sketch(django):
    assert django("call the function func", sketch="return NAME ( )")["output"] == "return func()"
    for sketch, message in [("NAME (", "incomplete"), ("NAME )", "unexpected"), ("NOUN", "'NOUN'")]:
        with pytest.raises(InputError, match=message):
            django("call the function func", sketch=sketch)


@pytest.mark.parametrize("batch_size", [1, 2, 64])
@pytest.mark.parametrize("container", [list, tuple, iter])
def test_results_stay_aligned_around_blank_and_refused_inputs(django, batch_size, container):
    texts = ["return x.", "", "word " * 3_000, " \t", None, "call the function func"]
    results = list(django(container(texts), batch_size=batch_size))
    assert [result["output"] for result in results] == ["return x", "", "", "", "", "func()"]
    assert [result["valid"] for result in results] == [True, False, False, False, False, True]
    assert [index for index, result in enumerate(results) if "error" in result] == [2, 4]


def test_a_lone_utterance_over_the_limit_raises(django):
    assert django([]) == []
    with pytest.raises(InputError, match="3,000 words; the limit is 2,048"):
        django("word " * 3_000)


def test_a_tokenizer_from_another_model_is_refused():
    with pytest.raises(InputError, match="vocabularies"):
        transformers.pipeline("semantic-parsing", model=tiny("sql")[1], tokenizer=tiny("json")[0])


def test_uncalibrated_confidence_is_the_probability_of_the_output():
    tokenizer, model = tiny("json")
    parser = transformers.pipeline("semantic-parsing", model=model, tokenizer=tokenizer)
    output = model.generate(**tokenizer("go", return_tensors="pt"), return_dict_in_generate=True)
    assert parser("go")["confidence"] == pytest.approx(
        output.sequences_scores.exp().item(), rel=1e-4
    )


def test_an_n_best_list_has_different_valid_programs_and_starts_with_the_best(django):
    texts = ["call the function func", "substitute b for a.", "if x is greater than 3,"]
    language = django.tokenizer.target_language
    for text, results in zip(texts, django(texts, num_beams=5, top_k=5), strict=True):
        assert len({language.meaning(result["output"]) for result in results}) == 5
        assert results == sorted(results, key=lambda result: -result["confidence"])
        assert results[0]["output"] == django(text, num_beams=5)["output"]
    assert [len(results) for results in django(["", "return x"], top_k=1)] == [1, 1]


def test_an_output_that_fails_a_check_gives_way_to_the_next(django):
    text = "call the function func"
    first, second = django(text, num_beams=4, top_k=2)
    result = django(text, check=lambda output: output != first["output"])
    assert result == second | {"confidence": pytest.approx(second["confidence"], rel=1e-3)}
    assert django(text, check=lambda _: False) == first | {"valid": False, "confidence": 0.0}


def test_ill_formed_outputs_fall_back_to_well_formed_ones(django):
    generator = random.Random(0)
    words = "if call else the with and set for in not function x y , substitute lambda is".split()
    texts = [" ".join(generator.choices(words, k=9)) for _ in range(150)]
    before, after = django(texts, fallback=False), django(texts)
    rescued = [new for old, new in zip(before, after, strict=True) if new["valid"] > old["valid"]]
    assert rescued
    assert all(django.tokenizer.target_language.meaning(result["output"]) for result in rescued)


def test_sql_must_run_on_the_database(tmp_path):
    pairs = [("the titles", "SELECT title FROM book")] * 9 + [
        ("the titles", "SELECT name FROM book")
    ] * 3
    settings = {"hidden_size": 16, "validation_share": 0, "num_train_epochs": 40}
    train(write_pairs(tmp_path / "a.csv", pairs), output_dir=tmp_path / "model", **settings)
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("CREATE TABLE book (name)")
    parser = transformers.pipeline("semantic-parsing", model=str(tmp_path / "model"))
    assert parser("the titles")["output"] == "SELECT title FROM book"
    assert parser("the titles", database=tmp_path / "db")["output"] == "SELECT name FROM book"


def test_the_parser_abstains_below_a_confidence(django):
    texts = ["return value.", "could somebody water my geraniums before Thursday", ""]
    sure, unsure, blank = django(texts, min_confidence=0.5)
    assert (sure["output"], sure["abstained"], blank["abstained"]) == ("return value", False, False)
    assert (unsure["output"], unsure["valid"], unsure["abstained"]) == ("", False, True)
    assert unsure["confidence"] == pytest.approx(django(texts[1])["confidence"], rel=1e-3)


@pytest.mark.parametrize("option", [{"num_beams": 0}, {"top_k": -1}, {"min_confidence": 50}])
def test_an_option_out_of_range_is_named(django, option):
    with pytest.raises(InputError, match=next(iter(option))):
        django("return x", **option)


def test_several_threads_share_one_pipeline(django):
    texts = [f"call the function f{k} with {k} and x{'y' * k}." for k in range(48)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(django, texts)) == [django(text) for text in texts]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_workers_give_the_same_results_in_order(django):
    texts = [f"call the function f{k} with {k}." for k in range(9)] + ["", "word " * 5_000]
    here = os.getpid()
    shared = django(texts, num_workers=3, batch_size=2, check=lambda _: os.getpid() != here)
    assert shared == [pytest.approx(result, abs=1e-5) for result in django(texts)]
    assert "error" in shared[-1]
    with pytest.raises(ZeroDivisionError):
        django(texts, num_workers=2, batch_size=2, check=lambda _: 1 / 0)


def test_an_iterator_is_read_only_as_far_as_it_is_used(django):
    endless = (f"return x{k}" for k in itertools.count())
    assert next(django(endless, batch_size=8))["output"] == "return x0"
    assert next(endless) == "return x8"


def test_beams_copy_several_unknown_names_from_the_right_places(django):
    texts = ["call the function zorb with 2 arguments: quux and blip.", "substitute wug for fep."]
    results = django(texts, num_beams=5, top_k=5)
    assert [own[0]["output"] for own in results] == ["zorb(quux, blip)", "fep = wug"]
    assert not any(name in r["output"] for r in results[1] for name in ("zorb", "quux", "blip"))
