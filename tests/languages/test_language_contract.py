"""What every language must do, on programs drawn from a small grammar for each."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from c2f_hf import InputError
from c2f_hf.checkpoint.registry import detect_language, language_class
from tests.support import PAIRS, tiny

TEXT = st.text("ab é'\"\\{}(%中\n", max_size=6)
NAME = st.sampled_from(["a", "b_2", "größe", "NAME", "STRING", "open"])
NUMBER = st.sampled_from(["0", "17", "2.5", "-3"])


def formats(*templates, parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


def nested(leaves, *templates):
    return st.recursive(
        leaves, lambda inner: formats(*templates, parts=[inner, inner, NAME]), max_leaves=6
    )


PYTHON = nested(
    NAME
    | NUMBER
    | TEXT.map(repr)
    | TEXT.map(lambda s: repr(s.encode()))
    | st.just("f'{a!r:>{b}} {{'"),
    *(
        "{2}({0}, k={1})",
        "({0}).{2}",
        "[{0}, *({1})]",
        "({0} ** {1})",
        "{{{0}: {1}}}",
        "(lambda {2}: {0})",
    ),
    *("({0})[{1}:]", "{2}({0} for a in {1})", "({0} if {1} else None)", "({0}, {1})"),
)
SQL = nested(
    NAME | NUMBER | st.just("t.a") | TEXT.map(lambda s: "'" + s.replace("'", "''") + "'"),
    *("({0} - {1})", "max({0})", "my_function({0}, {1})", "(select {0} from t where {2} like {1})"),
    *("CASE WHEN {0} <> {1} THEN 1 END", '("{2} x" in ({0}, {1}))'),
)
JSON = st.recursive(
    TEXT
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.booleans()
    | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
PROGRAMS = {
    "python": formats(
        *(
            "{2} = {0}",
            "return {0}, {1}",
            "elif {0}:",
            "except {0} as {2}:",
            "@{2}({0})",
            "try:\n  {0}",
        ),
        "def {2}(a, *, b={0}):\n  for a in {1}:\n    pass\n  return a\nb = 1",
        parts=[PYTHON, PYTHON, NAME],
    ),
    "lambda": nested(
        NAME | st.sampled_from(["$0", "$1", "x@y", "?"]) | TEXT.map(json.dumps),
        *("( {2} {0} {1} )", "(and {0} {1})", "( lambda $0 e {0} )", "( {0} {1} )", "( {2} )"),
    ),
    "sql": formats(
        "SELECT {0} FROM {2} WHERE {1};", "update t set {2} = {0}", parts=[SQL, SQL, NAME]
    ),
    "json": JSON.map(json.dumps),
    "generic": nested(
        NAME | NUMBER | TEXT.map(json.dumps) | st.just("'it\\'s'"),
        *("{2}({0},{1})", "[{2}: {0} {1}]", "{0} -{2} >= {1}", "{{\n  {0}\n}}", "▁ <text> {0}"),
    ),
}


@pytest.mark.parametrize("literal", [r"'''\'", r"'''a\'''", "'''a'''"])
def test_a_string_may_start_with_a_doubled_quote(literal):
    language, query = language_class("sql")(), f"SELECT a FROM t WHERE b = {literal}"
    assert language.join(*language.split(query)) == query


@pytest.mark.parametrize("name", PAIRS)
@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_split_then_join_keeps_the_program(name, data):
    language, program = language_class(name).fit(PAIRS[name]), data.draw(PROGRAMS[name])
    sketch, values = language.split(program, "a b_2 17")
    assert " ".join(sketch).split() == sketch
    kinds = [language.kinds[kind] for kind in language.sketch_holes(sketch)]
    assert all(kind.fits(value) for kind, value in zip(kinds, values, strict=True))

    joined = language.join(sketch, values)
    assert language.meaning(joined) == language.meaning(program)
    assert language.split(joined, "a b_2 17") == (sketch, values)


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("seed", range(6))
def test_decoding_from_random_weights_is_balanced_and_complete(name, seed):
    tokenizer, model = tiny(name, seed)
    language = tokenizer.target_language
    for token, index in tokenizer.vocabularies.sketch.ids.items():  # tempt it to open brackets
        model.sketch_decoder.output.bias.data[index] += seed * any(c in token for c in "([{")
    texts = ["go", "set x to 3 and Y to -2.5", "what about 夜曲?"]
    max_length = (2, 3, 5, 9, 17, 80)[seed]
    outputs = model.generate(**tokenizer(texts, return_tensors="pt"), max_length=max_length)
    for ids, text in zip(outputs, texts, strict=True):
        sketch, values = tokenizer.decode_parts(ids, text)
        assert 0 < len(sketch) < max_length
        kinds = [language.kinds[kind] for kind in language.sketch_holes(sketch)]
        assert all(kind.fits(value) for kind, value in zip(kinds, values, strict=True))

        program, stack = language.join(sketch, values), []
        for character in program:
            if character in "([{":
                stack.append(")]}"["([{".index(character)])
            elif character in ")]}":
                assert stack.pop() == character
        assert not stack
        if name in ("json", "lambda", "generic"):  # their rules cover the whole syntax
            assert language.is_well_formed(program)


@pytest.mark.parametrize("name", PAIRS)
def test_the_language_is_detected(name):
    assert detect_language([target for _, target in PAIRS[name]]) == name


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("depth", [70, 400, 2_000, 100_000])
def test_deep_nesting_is_refused_without_a_recursion_error(name, depth):
    opening, closing = {"json": "[]", "lambda": ("(f ", ")")}.get(name, ("f(", ")"))
    target = "SELECT " * (name == "sql") + opening * depth + "1" + closing * depth
    with pytest.raises(InputError, match=r"limit|nested"):
        language_class(name)().split(target)
    assert not language_class(name)().equal(target, PAIRS[name][0][1])


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("target", ["", "  ", "f(a", "( f ) )"])
def test_ill_formed_targets_are_refused(name, target):
    assert not language_class(name)().is_well_formed(target)
    with pytest.raises(InputError):
        language_class(name)().split(target)
