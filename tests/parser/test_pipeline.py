import pytest
import transformers

from c2f_hf import InputError
from tests.support import tiny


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
