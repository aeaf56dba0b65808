"""What is particular to each language."""

import ast
import random

import pytest

from c2f_hf import InputError
from c2f_hf.checkpoint.registry import detect_language, language_class
from c2f_hf.corpora.named import get_corpus
from c2f_hf.languages.language_lambda import _read
from c2f_hf.languages.language_python import write_program
from c2f_hf.languages.python_source import parse
from tests.support import tiny


@pytest.mark.parametrize(
    ("name", "target", "sketch", "written"),
    [
        ("python", "f ( a , b = 1 , )", "NAME ( NAME , NAME = NUMBER )", "f(a, b=1)"),
        (
            "python",
            "self . x = len ( u'a' \"b\" )",
            "self . NAME = len ( STRING )",
            "self.x = len('ab')",
        ),
        ("python", "else :", "else :", "else:"),
        ("python", "try :", "try :", "try:"),
        ("python", "except ( A , B ) :", "except ( NAME , NAME ) :", "except (A, B):"),
        ("python", "@ a . b", "@ NAME . NAME", "@a.b"),
        ("python", "return ( a , b )", "return NAME , NAME", "return a, b"),
        ("python", "sum((a for a in b))", "sum ( NAME for NAME in NAME )", "sum(a for a in b)"),
        ("python", "x = f\"{a['k']} and {b:3}\"", "NAME = FSTRING", None),
        ("python", "if a:\n\tif b:", "if NAME : <indent> if NAME : <dedent>", "if a:\n    if b:"),
        ("python", "a = 1; b.open()", "NAME = NUMBER <newline> NAME . NAME ( )", "a = 1\nb.open()"),
        ("lambda", "(count $0 (in $0 x))", "(count@1 in@2 )", "( count $0 ( in $0 x ) )"),
        (
            "sql",
            "select count( t.a ) from t limit 3",
            "SELECT COUNT( NAME.NAME ) FROM NAME LIMIT NUMBER",
            "SELECT COUNT(t.a) FROM t LIMIT 3",
        ),
        (
            "sql",
            "SELECT a - 1, -1 WHERE b LIKE 'x%'",
            "SELECT NAME - NUMBER , NUMBER WHERE NAME LIKE 'STRING%'",
            None,
        ),
        ("sql", "INSERT INTO t (a) VALUES (?)", "INSERT INTO NAME ( NAME ) VALUES ( ? )", None),
        (
            "json",
            '{"a":[1.50,null],"b":"é"}',
            '{ "a": [ NUMBER CONSTANT ] "b": STRING }',
            '{"a": [1.50, null], "b": "é"}',
        ),
        ("generic", "ls -l 'a b'", "<text> ▁- <text> ▁'<string>'", None),
    ],
)
def test_sketch_and_layout(name, target, sketch, written):
    language = language_class(name)()
    parts = language.split(target)
    assert " ".join(parts.sketch) == sketch
    assert language.join(*parts) == (written or target)


@pytest.mark.parametrize(
    ("name", "one", "same", "different"),
    [
        ("python", "f('a')", '(f ( u"a" ))', "f('A')"),
        (
            "lambda",
            "(lambda $0 (and (p $0 $1) (q $1)))",
            "(lambda $7 (and (q $0) (p $7 $0)))",
            "(lambda $0 (and (p $1 $0) (q $1)))",
        ),
        (
            "lambda",
            "(and (r $0 $1) (r $1 $2) (r $2 $0))",
            "(and (r $0 $2) (r $1 $0) (r $2 $1))",
            "(and (r $0 $1) (r $1 $0) (r $2 $2))",
        ),
        (
            "sql",
            "SELECT a FROM t WHERE b != 'x'",
            "select A from T where b<>'x';",
            "SELECT a FROM t WHERE b != 'X'",
        ),
        ("json", '{"a": 1, "b": [1, 2]}', '{"b":[1,2],"a":1}', '{"a": true, "b": [1, 2]}'),
        ("generic", "f(a, 'b c')", "f ( a,'b c' )", "f(a, 'b  c')"),
        ("generic", "f(a=1) -l /x", "f( a = 1 )  -l /x", "f(a=1) - l /x"),
        ("generic", "du /var\nls", "du  /var \n\nls", "du / var\nls"),
        ("generic", "a\nb", "a\r\nb", "a b"),
        ("json", "[5, 1000, 0.5, 0]", "[5.0, 1e3, 0.50, -0]", "[5, 1000, 0.5, false]"),
        ("json", "1e400", "10e399", "1e401"),
        ("json", "9007199254740993", "9007199254740993.0", "9007199254740992.0"),
        ("json", '{"a": 2}', '{"a": 2.0}', '{"a": 1, "a": 2}'),
        ("sql", "SELECT TO_CHAR(a, 'MM')", "select to_char(A, 'MM')", "SELECT TO_CHAR(a, 'YYYY')"),
        ("sql", "SELECT a FROM t FOR UPDATE", "SELECT a FROM t /**/ for update", "SELECT a FROM t"),
        ("sql", "SELECT f(a) b ORDER BY a", "SELECT F(a) AS B ORDER BY a ASC", "SELECT f(a) b"),
        ("sql", "SELECT a::decimal(9, 2)", "SELECT CAST(a AS DECIMAL(9,2))", "SELECT a::float"),
        ("sql", "SELECT 'a b' FROM", "SELECT  'a b'FROM", "SELECT 'ab' FROM"),
    ],
)
def test_equality(name, one, same, different):
    assert language_class(name)().equal(same, one)
    assert not language_class(name)().equal(different, one)


def test_generic_structure_is_what_the_utterances_do_not_supply():
    pairs = [(f"weather in {c}", f"[GET [PLACE {c} ] ] :)") for c in ("new york", "lima", "lima")]
    language = language_class("generic").fit(pairs)
    assert language.options == {"structure": ["GET", "PLACE"], "openers": "[{"}
    assert language.split(pairs[0][1], pairs[0][0]).values == ["new york"]


def test_a_long_chain_of_operators_is_refused_cleanly():
    with pytest.raises(InputError):
        language_class("python")().split("+".join("a" * 5_000))


@pytest.mark.parametrize("name", ["django", "conala"])
def test_every_python_target_survives_split_and_join(name, data_dir):
    def tree(code):
        return ast.dump(parse(code).tree).replace(", kind='u'", "")

    corpus, language = get_corpus(name), language_class("python")()
    for target in {target for split in corpus.splits for target in corpus.load(split).targets}:
        assert tree(language.join(*language.split(target))) == tree(target)


@pytest.mark.parametrize("name", ["django", "conala", "geo", "atis", "geo_sql", "geo_funql"])
def test_the_language_of_each_corpus_is_detected(name, data_dir):
    corpus = get_corpus(name)
    assert detect_language(corpus.load("train").targets) == corpus.language


def test_a_head_that_always_has_two_children_is_decoded_with_two():
    forms = [
        "( max $0 ( a $0 ) ( and ( b $0 ) ) )",
        "( max $0 ( and ( a $0 ) ( b $0 ) ) ( a $0 ) )",
    ]
    tokenizer, model = tiny("lambda", pairs=[("go", form) for form in forms * 10])
    language = tokenizer.target_language
    assert language.options == {"arities": {"(max@1": 2}}
    model.sketch_decoder.output.bias.data[tokenizer.vocabularies.sketch.ids["(max@1"]] += 3
    inputs = tokenizer("go", return_tensors="pt")
    outputs = model.generate(**inputs, num_beams=30, num_return_sequences=30)
    trees = [_read(text) for text in tokenizer.batch_decode(outputs, source=["go"] * 30)]
    sizes = {len(tree) for tree in trees if tree[0] == "max"}
    assert sizes == {4}
    assert language.split("( max $0 ( a $0 ) )").sketch == ["(max@1", "a@1", ")"]


@pytest.mark.parametrize(
    "sketch",
    [
        "NAME = NAME . NAME ( NAME = STRING , * NAME )",
        "( ( NUMBER . NAME ) ) + { STRING : NUMBER }",
        "NAME ( STRING STRING , BYTES , FSTRING )",
        "NAME NAME : <indent> NAME NAME : pass <dedent>",
        "if NAME : <indent> return NAME , STRING <dedent>",
        "NAME = = NUMBER",
    ],
)
def test_a_remembered_layout_gives_what_laying_out_the_program_would(sketch):
    language, generator = language_class("python")(), random.Random(0)
    choices = {
        "NAME": ["a", "_0_", "_1_", "match", "case", "_", "None", "if", "ﬁ", "a b"],
        "NUMBER": ["0", "007", "1.", "0x1F", "1e3j", "9000019", "-1"],
    }
    texts = ["", "{0}", "it's", "'_1_'", "a\nb\0"]
    for _ in range(200):
        kinds = language.sketch_holes(sketch.split())
        values = [generator.choice(choices.get(kind, texts)) for kind in kinds]
        assert language.join(sketch.split(), values) == write_program(sketch.split(), values)
