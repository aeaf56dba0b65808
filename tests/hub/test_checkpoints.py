import json
import re
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import ModelCard

from c2f_hf import C2FForSemanticParsing, C2FTokenizer, InputError, Parser, checkpoint_path, train
from c2f_hf.checkpoint.carried_code import whole_code
from c2f_hf.hub.cards import make_card
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.schema.ranker import Ranker
from tests.support import (
    PAIRS,
    ROOT,
    half_trained,
    nearly,
    on_torch,
    run_python,
    tiny,
    without,
    write_pairs,
)

TEXTS = ["set Zoë to 'two words' and 3", "播放夜曲"]

STRANGER = """
import json
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

texts, results = json.loads(sys.argv[1]), {}
for path in sys.argv[2:]:
    if path.endswith("sql"):  # last, because only SQL may need sqlglot
        try:
            pipeline("semantic-parsing", model=path, trust_remote_code=True)(texts)
        except ImportError as error:
            results["without sqlglot"] = str(error)
        del sys.modules["sqlglot"]
    tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
    model = AutoModelForSeq2SeqLM.from_pretrained(path, trust_remote_code=True)
    assert type(AutoModel.from_pretrained(path, trust_remote_code=True)) is type(model)
    ids = model.generate(**tokenizer(texts, padding=True, return_tensors="pt"))
    model.save_pretrained(again := path + "-again/model")  # of one name for all languages
    tokenizer.save_pretrained(again)
    results[path] = pipeline("semantic-parsing", model=again, trust_remote_code=True)(texts)
    assert tokenizer.batch_decode(ids, source=texts) == [r["output"] for r in results[path]]
print(json.dumps(results))
"""


def test_every_language_loads_without_the_package_moved_and_offline(django, tmp_path):
    expected = {}
    for language in sorted(PAIRS):
        tokenizer, model = tiny(language)
        parser = transformers.pipeline("semantic-parsing", model=model, tokenizer=tokenizer)
        parser.save_pretrained(tmp_path / "first")
        expected[str((tmp_path / "first").rename(tmp_path / language))] = on_torch(
            tokenizer, model
        )(TEXTS)
    shipped = shutil.copytree(checkpoint_path("django"), tmp_path / "django")
    expected = {str(shipped): on_torch(django.tokenizer, django.model)(TEXTS)} | expected

    absent = "c2f_hf sqlglot datasets accelerate numba onnx onnxruntime xxhash".split()
    code = without(*absent) + STRANGER
    results = json.loads(run_python("-c", code, json.dumps(TEXTS), *expected, cwd=tmp_path))
    assert "pip install sqlglot" in results.pop("without sqlglot")
    assert results == expected


@pytest.mark.parametrize("imports", ["c2f_hf, transformers", "transformers, c2f_hf"])
def test_with_the_package_imported_nothing_prompts(imports, trained):
    code = f"""import {imports}
parser = transformers.pipeline("semantic-parsing", model={str(trained)!r})
model = transformers.AutoModelForSeq2SeqLM.from_pretrained({str(trained)!r})
assert type(model) is c2f_hf.C2FForSemanticParsing and type(parser.tokenizer) is c2f_hf.C2FTokenizer
print(parser({TEXTS!r}))"""
    expected = transformers.pipeline("semantic-parsing", model=str(trained))(TEXTS)
    assert run_python("-c", code, input="") == f"{expected}\n"


@pytest.mark.parametrize(
    "folder",
    sorted((ROOT / "tests/fixtures").glob("format_*/*")),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_a_stored_checkpoint_of_each_format_parses_as_it_did(folder):
    parser, plain = load_pipeline(folder), Parser.from_pretrained(folder)
    for text, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        output = parser.model.generate(
            **parser.tokenizer(text, return_tensors="pt"), return_dict_in_generate=True
        )
        assert parser.tokenizer.decode(output.sequences[0], source=text) == expected["output"]
        assert output.sequences_scores.exp().item() == pytest.approx(
            expected["confidence"], rel=1e-3
        )
        (request,) = plain.answered([(text, None)], plain.options(fallback=False))
        (found,) = request.candidates
        assert found.output == expected["output"]
        raw = Ranker().confidence(found.features)
        assert raw == pytest.approx(expected["confidence"], rel=1e-3)


@pytest.mark.parametrize("load", [Parser.from_pretrained, load_pipeline])
@pytest.mark.parametrize("name", ["tools_2", "tools_3"])
def test_a_stored_checkpoint_with_tools_parses_as_it_did(load, name):
    folder = ROOT / "tests/fixtures" / name
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    parser, now = load(folder), "2027-03-10T09:00"
    results = parser(list(expected), now=now, min_confidence=0)
    as_stored = [
        {key: r[key] for key in e} for r, e in zip(results, expected.values(), strict=True)
    ]
    assert as_stored == nearly(expected.values(), rel=1e-3)
    by_default = parser(list(expected), now=now)
    assert by_default == parser(list(expected), now=now, min_confidence=0.5)
    assert any(result["abstained"] for result in by_default)


def test_a_checkpoint_carries_no_code_of_another_language_or_schema(trained, trained_with_tools):
    plain, calls = ({p.stem for p in f.glob("*.py")} for f in (trained, trained_with_tools))
    assert {n for n in plain if n.startswith(("language_", "kind_"))} == {"language_python"}
    assert {n for n in calls if n.startswith(("language_", "kind_"))} == {
        "language_json",
        "kind_tools",
    }
    assert plain.isdisjoint(["shapes", "clock_times"]) and {"shapes", "clock_times"} <= calls
    assert not any(name.startswith(("sql_", "table_")) for name in plain | calls)


def test_checkpoints_with_graphs_open_without_torch():
    folders = [str(path.parent) for path in ROOT.glob("tests/fixtures/*/*/graphs.json")]
    code = f"""from c2f_hf import Parser
print([Parser.from_pretrained(folder)({TEXTS!r}) for folder in {folders!r}])"""
    expected = [Parser.from_pretrained(folder)(TEXTS) for folder in folders]
    assert folders and run_python("-c", without("torch", "transformers") + code) == f"{expected}\n"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("whole_model", [False, True])
def test_parser_reads_weights_stored_in_half_precision(dtype, whole_model, tmp_path):
    tokenizer, model = half_trained("json")
    weights = {name: weight.to(dtype) for name, weight in model.named_parameters()}
    model = model.to(dtype) if whole_model else model
    model.save_pretrained(tmp_path, state_dict=model.state_dict() | weights)
    tokenizer.save_pretrained(tmp_path)
    expected = on_torch(tokenizer, C2FForSemanticParsing.from_pretrained(tmp_path))(TEXTS)
    results = Parser.from_pretrained(tmp_path)(TEXTS)
    assert results == nearly(expected)


def test_with_the_package_imported_a_checkpoints_code_is_not_mixed_in(tmp_path):
    """That of another release would not fit."""
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1/python", tmp_path / "old")
    for name in whole_code("python", ""):
        (folder / name).write_text("raise SystemExit('the checkpoint ran its code')")
    parser = transformers.pipeline("semantic-parsing", model=str(folder), trust_remote_code=True)
    assert parser(TEXTS) == Parser.from_pretrained(folder)(TEXTS)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    assert type(tokenizer) is C2FTokenizer


def test_saving_works_with_flattened_lstm_weights(tmp_path):
    """On a GPU, an LSTM's weights are views into one buffer."""
    _, model = tiny()
    for lstm in (module for module in model.modules() if isinstance(module, torch.nn.LSTM)):
        torch.nn.utils.vector_to_parameters(
            torch.nn.utils.parameters_to_vector(lstm.parameters()), lstm.parameters()
        )
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(
        C2FForSemanticParsing.from_pretrained(tmp_path).state_dict(), model.state_dict()
    )


@pytest.mark.parametrize(
    "name",
    ["config.json", "model.safetensors", "vocab.json", "tokenizer_config.json", "fill_hole.onnx"],
)
@pytest.mark.parametrize(
    "harm",
    [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:50])],
    ids=["gone", "cut"],
)
def test_a_damaged_checkpoint_is_named_in_one_line(name, harm, trained, tmp_path, c2f):
    folder = shutil.copytree(trained, tmp_path / "broken")
    harm(folder / name)
    status, out, error = c2f("parse", "x", "--model", folder)
    assert (status, out) == (2, "")
    assert re.fullmatch(rf"c2f: error: .*{folder}.*\n", error)


def test_the_index_of_graphs_names_no_file_outside_the_checkpoint(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    shutil.copy(folder / "fill_hole.onnx", tmp_path)
    index = folder / "graphs.json"
    index.write_text(index.read_text().replace('"fill_hole"', '"../fill_hole"'))
    with pytest.raises(InputError, match=r"graphs\.json is damaged"):
        Parser.from_pretrained(folder)


def test_a_newer_format_says_to_upgrade(trained, tmp_path):
    config = shutil.copytree(trained, tmp_path / "newer") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        C2FForSemanticParsing.from_pretrained(config.parent)
    with pytest.raises(InputError, match="upgrade"):
        Parser.from_pretrained(config.parent)


def test_the_shipped_checkpoint_is_small_whole_and_runs_in_full_precision(django, tmp_path):
    folder = Path(checkpoint_path("django"))
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 15e6
    assert django.model.dtype == torch.float32
    assert isinstance(django.tokenizer, C2FTokenizer)
    django.save_pretrained(tmp_path)
    assert whole_code("python", "") == {p.name: p.read_bytes() for p in tmp_path.glob("*.py")}
    assert (folder / "README.md").read_text("utf-8") == (ROOT / "model_cards/django.md").read_text(
        "utf-8"
    )


def test_the_card_reports_the_run_and_keeps_users_text_inert(trained):
    run, card = (
        json.loads((trained / "training_run.json").read_text()),
        ModelCard.load(trained / "README.md"),
    )
    reported = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert reported | {"examples": 30} == run["results"]["validation"]
    assert "model-labelled" in card.text
    assert "| `hidden_size` | 64 |" in card.text
    assert str(trained.parent) not in str(card)

    run["data"]["title"] = title = "<img src=x> [a](b) {{ 7*7 }}\n---\n`.csv"
    marked = make_card(load_pipeline(trained).model.config, run)
    assert marked.data.eval_results[0].dataset_name == title
    assert not re.search(r"<img|\[a\]|\n---|`\.csv", marked.text)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A run, and others that differ from it as little as can be."""
    folder, pairs = tmp_path_factory.mktemp("runs"), PAIRS["sql"]
    renamed = [(text.replace("many", "much"), target) for text, target in pairs]
    settings = {"num_train_epochs": 1, "hidden_size": 8, "embedding_size": 4, "recombination": 0}
    for name, rows, more in [
        ("base", pairs, {}),
        ("seed", pairs, {"seed": 1}),
        ("words", renamed, {}),
        ("options", pairs, {"dialect": "mysql", "copy_mode": "oov"}),
    ]:
        train(write_pairs(folder / "p.csv", rows), output_dir=folder / name, **settings, **more)
    return folder


@pytest.mark.parametrize(
    ("other", "name"),
    [
        ("seed", "model.safetensors"),
        ("seed", "config.json"),
        ("words", "vocab.json"),
        ("options", "tokenizer_config.json"),
        ("options", "fill_hole.onnx"),
    ],
)
def test_files_from_different_runs_are_refused(other, name, runs, tmp_path):
    folder = shutil.copytree(runs / "base", tmp_path / "mixed")
    shutil.copy(runs / other / name, folder)
    loaders = [Parser, C2FForSemanticParsing][: 1 if name.endswith("onnx") else 2]
    for loader in loaders:
        with pytest.raises(InputError, match=f"{name}.* different run"):
            loader.from_pretrained(folder)


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "vocab.json", "tokenizer_config.json"]
)
def test_so_are_those_of_format_1(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1/python", tmp_path / "mixed")
    shutil.copy(ROOT / "tests/fixtures/format_1/json" / name, folder)
    with pytest.raises(InputError, match="different runs"):
        Parser.from_pretrained(folder)


@pytest.mark.parametrize("load", [Parser.from_pretrained, load_pipeline])
@pytest.mark.parametrize("has_checksum", [True, False])
def test_zeroed_weights_are_refused(load, has_checksum, trained, tmp_path):
    source = trained if has_checksum else ROOT / "c2f_hf/checkpoints/django"
    path = shutil.copytree(source, tmp_path / "copy") / "model.safetensors"
    content = bytearray(path.read_bytes())
    middle, length = len(content) // 2, 64 if has_checksum else len(content) // 4
    content[middle : middle + length] = bytes(length)
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        load(path.parent)


def test_the_weights_are_as_readable_as_the_other_files(trained):
    modes = {(trained / name).stat().st_mode for name in ("model.safetensors", "vocab.json")}
    assert len(modes) == 1


def test_a_failing_exporter_costs_only_the_graphs(tmp_path, monkeypatch, caplog):
    def fail(*_, **__):
        raise TypeError("no such exporter")

    monkeypatch.setattr("torch.onnx.export", fail)
    monkeypatch.setattr("c2f_hf.modeling.onnx.graphs._traced", {})
    train(corpus="example", output_dir=tmp_path, num_train_epochs=1, hidden_size=8, recombination=0)
    assert "no such exporter" in caplog.text and not [*tmp_path.glob("*.onnx")]
    assert Parser.from_pretrained(tmp_path)("call the function func")["sketch"]
