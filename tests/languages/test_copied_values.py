"""Whatever text is copied into a hole, the program has the sketch's shape or is not valid."""

import ast
import json
import random
import re
import sqlite3

import pytest
import sqlglot
from sqlglot import exp

from c2f_hf import C2FTokenizer
from c2f_hf.schema.ranker import Ranker
from c2f_hf.schema.request import Request
from c2f_hf.search.beam_search import Hypothesis
from c2f_hf.text.spans import NUM_STYLES, pack_span, read_span
from tests.support import half_trained, on_torch

PIECES = [
    *"""' ' ' '' " " \\ \\ \\' \\x27 \\x3b \\n ` ] [ ( ) { } {a()} $$ $ -- /* */ # ; , = | & % ’ ＇
    a b 7 2.5 -1 0x1F OR or UNION SELECT none True if ｎｏｔ current_user 1=1""".split(),
    *[" "] * 12,
    "\n",
    "\0",
]
GUARDED = ("sqlite", "postgres", "mysql", "bigquery")


def copies(language, target, dialect=None, tries=400):
    """Valid outputs whose holes with `zz` or 99 copy random spans instead, with those values."""
    tokenizer = C2FTokenizer.from_pairs(["zz 99"], [target], language=language, dialect=dialect)
    codec, generator = tokenizer.codec, random.Random(target)
    first_span = len(codec.vocabularies.sketch) + len(codec.vocabularies.values)
    labels = tokenizer("zz 99", text_target=target)["labels"]
    kinds = codec.language.sketch_holes(codec.language.split(target).sketch)
    for _ in range(tries):
        utterance = codec.cut("go " + "".join(generator.choices(PIECES, k=generator.randint(1, 7))))
        choices, values = list(labels), []
        for position in (k for k, label in enumerate(labels) if label >= first_span):
            kind = kinds[position - len(labels)]  # the labels end with one for each hole
            first, last = sorted(generator.choices(range(len(utterance)), k=2))
            first = generator.choice([first, last])
            span = pack_span(first, last, generator.choice([0, 0, *range(NUM_STYLES)]))
            choices[position] = first_span + span
            values.append(read_span(utterance, span, codec.language.kinds[kind]))
        request = Request(codec, utterance, codec.encode(utterance))
        output = Hypothesis(-1.0, 0, 0, tuple(choices), (-1.0,), None)
        request.consider([output], Ranker(), [], 1)
        if request.count_valid():
            yield request.candidates[0].output, values


def python_shape(code):
    def shape(node):
        if isinstance(node, ast.JoinedStr):
            return any(isinstance(inner, ast.Call) for inner in ast.walk(node))
        return type(node), [*map(shape, ast.iter_child_nodes(node))]

    return shape(ast.parse(code))


def json_shape(text):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(member) for key, member in value.items()}
        return [*map(shape, value)] if isinstance(value, list) else isinstance(value, str)

    return shape(json.loads(text))


def without_strings(text):
    return re.sub(r""""(\\.|[^"\\])*"|(?<!\w)'(\\.|[^'\\])*'(?!\w)""", "S", text, flags=re.DOTALL)


def lambda_shape(text):
    return re.sub(r"[^\s()]+", "x", without_strings(text))


def generic_shape(text):
    return re.findall(r"""[][(){}",;=|&$`<>#\\\n]| -""", without_strings(text))


def sql_shape(query, dialect):
    def shape(node):
        is_literal = isinstance(node, exp.Concat | exp.Neg) and not node.find(exp.Column)
        if is_literal or isinstance(node, exp.Literal | exp.HexString):
            return "literal"
        return node.key, node.comments or None, [*map(shape, node.iter_expressions())]

    try:
        return [shape(tree) for tree in sqlglot.parse(query, dialect) if tree]
    except sqlglot.errors.SqlglotError:
        return None


@pytest.mark.parametrize(
    ("language", "target", "shape"),
    [
        ("python", "zz(a)", python_shape),
        ("python", "f(99, b)", python_shape),
        ("python", "f('zz', b'zz'), g", python_shape),
        ("python", "a = f'zz', g", python_shape),
        ("json", '{"a": "zz", "b": ["zz"]}', json_shape),
        ("json", '{"a": 99, "b": 1}', json_shape),
        ("lambda", "( f zz ( g a ) )", lambda_shape),
        ("lambda", '( f "zz" "zz" )', lambda_shape),
        ("generic", "dim(zz, 1)", generic_shape),
        ("generic", "rm zz", generic_shape),
        ("generic", "say('zz', to=\"zz\")", generic_shape),
    ],
)
def test_a_copy_keeps_the_shape(language, target, shape):
    outputs = {output for output, _ in copies(language, target, tries=800)}
    assert len(outputs) > 1
    assert not [output for output in outputs if shape(output) != shape(target)]


@pytest.mark.parametrize(
    "target",
    [
        "SELECT zz FROM t",
        "SELECT a - 99 FROM t",
        "SELECT a FROM t WHERE b = 'zz' AND c LIKE '%zz%'",
        'SELECT "zz", "zz" FROM t',
        "SELECT `zz`, `zz` FROM t",
        "SELECT a FROM t WHERE b = E'zz' AND c = N'zz'",
        "SELECT f(r'zz', r'zz')",
    ],
)
def test_with_no_dialect_a_copy_keeps_the_shape_in_all(target):
    outputs = {output for output, _ in copies("sql", target)}
    assert len(outputs) > 1
    for dialect in GUARDED:
        wanted = sql_shape(target, dialect)
        for output in outputs:
            if (found := sql_shape(output, dialect)) != wanted:
                # BigQuery rejects a doubled quote or a line break; it must not read code there.
                assert found is None and dialect == "bigquery", (dialect, output)


@pytest.mark.parametrize("target", ["SELECT a FROM t WHERE b = $$zz$$", "SELECT [zz] FROM t"])
def test_where_quotes_are_not_quotes_to_all_only_plain_words_are_copied(target):
    values = {value for _, (value,) in copies("sql", target)}
    assert values and all(re.fullmatch(r"[\w ]+", value) for value in values)
    assert not {"or", "union", "select"} & set(" ".join(values).lower().split())


def test_a_backslash_from_training_does_not_open_the_quotes_of_a_copy():
    assert not list(copies("sql", r"SELECT a LIKE b ESCAPE '\', 'zz'", tries=20))
    assert list(copies("sql", r"SELECT a LIKE 'zz' ESCAPE '\'", tries=20))


@pytest.mark.parametrize("dialect", [*GUARDED, "tsql", "snowflake"])
def test_in_a_named_dialect_any_text_is_written_and_reads_back(dialect):
    found = list(copies("sql", "SELECT 'zz', 'zz'", dialect, tries=200))
    assert len(found) > 150 and any("\\" in output for output, _ in found)
    for output, values in found:
        assert [node.name for node in sqlglot.parse_one(output, dialect).expressions] == values


@pytest.mark.parametrize("dialect", [None, "sqlite"])
def test_sqlite_itself_reads_back_what_was_copied(dialect):
    connection = sqlite3.connect(":memory:")
    found = list(copies("sql", "SELECT 'zz', 'zz'", dialect, tries=200))
    assert [[*connection.execute(output).fetchone()] for output, _ in found] == [
        v for _, v in found
    ]
    assert any("''" in output for output, _ in found)


def test_an_unsafe_value_is_refused_and_not_cut_short(monkeypatch):
    parser = on_torch(*half_trained("sql"))
    target = "SELECT title FROM book WHERE author = '{}'"

    def answer(value, **options):
        text, codec = f"books by {value}", parser.codec
        written = [target.format(part.replace("'", "''")) for part in (value, value[0])]
        labels = [tuple(codec.encode_target(query, codec.cut(text))) for query in written]
        found = [Hypothesis(-1.0, 0, 0, own, (-1.0,), None) for own in labels]
        monkeypatch.setattr("c2f_hf.runtime.parser.search", lambda *_: [found])
        return parser(text, **options)

    assert answer("Land's End")["output"] == target.format("Land''s End")
    for result in (answer(r"a\' OR 1=1 -- b"), *answer(r"a\' OR 1=1 -- b", top_k=2)):
        assert (result["output"], result["valid"]) == ("", False)
        assert "--dialect" in result["error"]
