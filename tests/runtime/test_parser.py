import itertools
import pickle
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from c2f_hf import InputError, Parser, train
from c2f_hf.languages.language_python import PythonLanguage
from c2f_hf.search.searching import search
from tests.support import PAIRS, SENTENCES, half_trained, nearly, on_torch, run_python, write_pairs


@pytest.fixture(params=["parser", "django"], ids=["Parser", "pipeline"])
def shipped(request):
    return request.getfixturevalue(request.param)


def test_the_shipped_parser(shipped):
    result = shipped("call the function func")
    assert result.keys() == {"output", "sketch", "confidence", "valid"}
    assert (result["output"], result["sketch"], result["valid"]) == ("func()", "NAME ( )", True)
    assert shipped("call the function größe_变量")["output"] == "größe_变量()"


@pytest.mark.parametrize("ending", ["", "."])
def test_the_closing_full_stop_is_optional(shipped, ending):
    assert shipped("call the function zorble" + ending)["output"] == "zorble()"


def test_a_small_model_copies_names_that_it_never_saw(trained):
    parser = Parser.from_pretrained(trained)
    cases = {
        "call the function zorble": "zorble()",
        "pass qux_9 to the function Frobnicate": "Frobnicate(qux_9)",
        "append żółw to the list wombats": "wombats.append(żółw)",
        "set plinth to 40961": "plinth = 40961",
        "print 'Purple  Otters'": "print('Purple  Otters')",
    }
    assert [result["output"] for result in parser(list(cases))] == list(cases.values())


def test_a_supplied_sketch(shipped):
    assert shipped("call the function func", sketch="return NAME ( )")["output"] == "return func()"
    for sketch, message in {
        "NAME (": r"incomplete after token 2\. What may stand there: \) ",
        "NAME ( ]": r"unexpected '\]' at token 3 .* there: \) ",
        "retrun NAME": "'retrun' at token 1, .* there: return ",
        "return name": "'name' at token 2, .* there: NAME ",
        "NAME()": r"spaces between tokens, as in 'NAME \( \)'",
    }.items():
        with pytest.raises(InputError, match=message):
            shipped("call the function func", sketch=sketch)


@pytest.mark.parametrize("one_stage", [False, True])
@pytest.mark.parametrize("num_beams", [1, 3])
def test_a_supplied_sketch_is_rated_as_if_it_were_predicted(one_stage, num_beams):
    own = on_torch(*half_trained(one_stage=one_stage))
    results = own([text for text, _ in PAIRS["python"]], num_beams=num_beams)
    sketches = [result["sketch"] for result in results]
    again = own([text for text, _ in PAIRS["python"]], sketch=sketches, num_beams=num_beams)
    assert again == nearly(results)


def test_a_wrong_sketch_gets_little_confidence(shipped):
    assert shipped("call the function func", sketch="del NAME")["confidence"] < 0.05


@pytest.mark.parametrize("batch_size", [1, 2, 64])
@pytest.mark.parametrize("container", [list, tuple, iter])
def test_results_stay_aligned_around_blank_and_refused_inputs(shipped, batch_size, container):
    texts = ["return x.", "", "word " * 3_000, " \t", None, "call the function func"]
    results = list(shipped(container(texts), batch_size=batch_size))
    assert [result["output"] for result in results] == ["return x", "", "", "", "", "func()"]
    assert [result["valid"] for result in results] == [True, False, False, False, False, True]
    assert [index for index, result in enumerate(results) if "error" in result] == [2, 4]


def test_a_lone_utterance_over_the_limit_raises(shipped):
    assert shipped([]) == []
    with pytest.raises(InputError, match="3,000 words; the limit is 2,048"):
        shipped("word " * 3_000)


def test_an_n_best_list_has_different_valid_programs_and_starts_with_the_best(shipped):
    texts = ["call the function func", "substitute b for a.", "if x is greater than 3,"]
    language = PythonLanguage()
    for text, results in zip(texts, shipped(texts, num_beams=5, top_k=5), strict=True):
        assert len({language.meaning(result["output"]) for result in results}) == 5
        assert results == sorted(results, key=lambda result: -result["confidence"])
        assert results[0]["output"] == shipped(text, num_beams=5)["output"]
    assert [len(results) for results in shipped(["", "return x"], top_k=1)] == [1, 1]


def test_an_output_that_fails_a_check_gives_way_to_the_next(shipped):
    text = "call the function func"
    first, second = shipped(text, num_beams=4, top_k=2)
    result = shipped(text, check=lambda output: output != first["output"])
    assert result == second | {"confidence": pytest.approx(second["confidence"], rel=1e-3)}
    assert shipped(text, check=lambda _: False) == first | {"valid": False, "confidence": 0.0}


def test_ill_formed_outputs_fall_back_to_well_formed_ones(shipped):
    generator = random.Random(0)
    words = "if call else the with and set for in not function x y , substitute lambda is".split()
    texts = [" ".join(generator.choices(words, k=9)) for _ in range(150)]
    before, after = shipped(texts, fallback=False), shipped(texts)
    rescued = [new for old, new in zip(before, after, strict=True) if new["valid"] > old["valid"]]
    assert rescued
    assert all(PythonLanguage().meaning(result["output"]) for result in rescued)


def test_sql_must_run_on_the_database(tmp_path):
    pairs = [("the titles", "SELECT title FROM book")] * 9 + [
        ("the titles", "SELECT name FROM book")
    ] * 3
    settings = {"hidden_size": 16, "validation_share": 0, "num_train_epochs": 40}
    train(write_pairs(tmp_path / "a.csv", pairs), output_dir=tmp_path / "model", **settings)
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("CREATE TABLE book (name)")
    parser = Parser.from_pretrained(tmp_path / "model")
    assert parser("the titles")["output"] == "SELECT title FROM book"
    assert parser("the titles", database=tmp_path / "db")["output"] == "SELECT name FROM book"


def test_the_parser_abstains_below_a_confidence(shipped):
    texts = ["return value.", "could somebody water my geraniums before Thursday", ""]
    sure, unsure, blank = shipped(texts, min_confidence=0.5)
    assert (sure["output"], sure["abstained"], blank["abstained"]) == ("return value", False, False)
    assert (unsure["output"], unsure["valid"], unsure["abstained"]) == ("", False, True)
    assert unsure["confidence"] == pytest.approx(shipped(texts[1])["confidence"], rel=1e-3)


@pytest.mark.parametrize("option", [{"num_beams": 0}, {"top_k": -1}, {"min_confidence": 50}])
def test_an_option_out_of_range_is_named(shipped, option):
    with pytest.raises(InputError, match=next(iter(option))):
        shipped("return x", **option)


def test_several_threads_share_one(shipped):
    texts = [f"call the function f{k} with {k} and x{'y' * k}." for k in range(48)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(shipped, texts)) == [shipped(text) for text in texts]


def test_threads_and_batches_change_nothing_and_checks_stay_on_the_callers_thread(
    shipped, monkeypatch
):
    texts = [*SENTENCES, "", "word " * 5_000]
    alone = [shipped([text])[0] for text in texts]
    searchers, checkers = set(), set()

    def noting(*arguments):
        searchers.add(threading.current_thread())
        return search(*arguments)

    def check(_):
        checkers.add(threading.current_thread())
        return True

    monkeypatch.setattr("c2f_hf.runtime.parser.search", noting)
    assert shipped(texts, num_workers=3, check=check) == alone
    assert checkers == {threading.current_thread()} != searchers
    assert shipped(texts, num_workers=1, batch_size=3) == alone
    assert "error" in alone[-1]


@pytest.mark.parametrize("num_workers", [1, 2])
@pytest.mark.parametrize("blanks", [0, 200])
def test_every_request_that_waits_for_a_wider_search_gets_it(parser, num_workers, blanks):
    def check(output):
        return "3" not in output or ">" in output or "=" in output

    texts = [*SENTENCES[:60], *[""] * blanks]
    results = parser(texts, check=check, num_workers=num_workers, batch_size=5)
    assert results == [parser(text, check=check) for text in texts]
    assert results != parser(texts, check=check, fallback=False)


def test_an_error_on_any_thread_reaches_the_caller_and_leaves_no_thread(shipped):
    before = threading.active_count()
    with pytest.raises(InputError, match="max_length"):
        shipped(SENTENCES, num_workers=2, max_length=1)
    with pytest.raises(ZeroDivisionError) as _kept:
        shipped(SENTENCES, num_workers=2, check=lambda _: 1 / 0)
    assert threading.active_count() == before


def test_a_thread_that_outlives_the_main_one_can_still_parse_a_list(shipped, monkeypatch):
    expected = shipped(SENTENCES)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    assert shipped(SENTENCES, num_workers=2) == expected


def test_only_some_utterances_of_a_list_may_have_a_sketch(shipped):
    results = shipped(["call the function f"] * 3, sketch=[None, "return NAME ( )", None])
    assert [result["output"] for result in results] == ["f()", "return f()", "f()"]


def test_a_misspelt_option_is_refused_with_the_nearest(shipped):
    with pytest.raises(TypeError, match="no option 'beams': the nearest is 'num_beams'"):
        shipped("return x", beams=2)


def test_a_parser_can_be_sent_to_another_process(parser):
    assert pickle.loads(pickle.dumps(parser))(SENTENCES[:9]) == parser(SENTENCES[:9])


def test_parsing_writes_no_file_at_home(tmp_path, monkeypatch):
    """ONNX Runtime's telemetry would."""
    for name in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI"):
        monkeypatch.delenv(name, raising=False)
    home = {"HOME": str(tmp_path)}
    assert run_python("-m", "c2f_hf", "parse", "return x.", env=home, cwd=tmp_path) == "return x\n"
    assert not list(tmp_path.iterdir())


def test_nothing_heavy_is_imported_from_loading_to_explaining():
    code = """import sys
from c2f_hf import Parser, checkpoint_path, explain
from c2f_hf.cli import main

main(["parse", "call the function func"])
parser = Parser.from_pretrained(checkpoint_path("django"))
print(explain(parser, "return x.", num_beams=2).output)
print({"torch", "transformers", "onnx", "numba", "huggingface_hub"} & set(sys.modules))"""
    assert run_python("-c", code) == "func()\nreturn x\nset()\n"


def test_an_iterator_is_read_only_as_far_as_it_is_used(shipped):
    endless = (f"return x{k}" for k in itertools.count())
    assert next(shipped(endless, batch_size=8))["output"] == "return x0"
    assert next(endless) == "return x8"


def test_beams_copy_several_unknown_names_from_the_right_places(shipped):
    texts = ["call the function zorb with 2 arguments: quux and blip.", "substitute wug for fep."]
    results = shipped(texts, num_beams=5, top_k=5)
    assert [own[0]["output"] for own in results] == ["zorb(quux, blip)", "fep = wug"]
    assert not any(name in r["output"] for r in results[1] for name in ("zorb", "quux", "blip"))


def test_too_many_beams_for_an_utterance_are_refused_before_any_search(parser, monkeypatch):
    long, short = "word " * 2_047, "return x."
    refused, answered = parser([long, short], top_k=17)
    assert "limit of their product" in refused[0]["error"] and answered[0]["output"] == "return x"
    monkeypatch.setattr("c2f_hf.runtime.parser.search", None)
    with pytest.raises(InputError, match="4,096 beams or results are too many for 2,047 words"):
        parser(long, top_k=4_096)


@pytest.mark.parametrize("text", ["(" * 2_048, "a, " * 1_024, "x y z " * 100])
def test_repeats_cost_no_more_than_words(text, parser):
    assert len(parser.read(text).fields["aliases"]) <= 2_048
