"""A frozen encoder, the default for a user's pairs, and the base that reads through one."""

import json
import os
import re

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from c2f_hf import C2FForSemanticParsing, C2FTokenizer, InputError, Parser, checkpoint_path, train
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.hub.packaging import export
from c2f_hf.modeling.pretrained_encoder import TRACEABLE, read_pieces
from c2f_hf.text.words import Utterance
from c2f_hf.training.ranker_fitting import HeldOut
from c2f_hf.training.start import encoder as pretrained
from tests.support import (
    PAIRS,
    SENTENCES,
    TEXTS,
    nearly,
    on_torch,
    run_c2f,
    run_python,
    save_tiny_bert,
    without,
    write_pairs,
)

ROOMS = "attic cellar garage hall kitchen porch study pantry".split()
CALLS = [
    (f"{said} the {room}", json.dumps({"name": name, "arguments": {"room": room}}))
    for said, name in (("warm", "heat_room"), ("brighten", "light_room"), ("secure", "lock_room"))
    for room in ROOMS
]
QUICK = {"hidden_size": 16, "embedding_size": 8, "num_train_epochs": 2, "recombination": 0}
LONG = "call the fox " * 30  # several windows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The folder of a run, and the requests that each fold trained on and was judged on."""
    folder, folds = tmp_path_factory.mktemp("frozen"), []
    real = HeldOut.judged

    def judged(held):
        folds.append((held.parser.codec.vocabularies.words.entries, held.pairs.utterances))
        return real(held)

    pairs = [(f"{text} x{k}", target) for k, (text, target) in enumerate(CALLS)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HeldOut, "judged", judged)
        settings = {"encoder": save_tiny_bert(folder / "bert"), "freeze_encoder": True, **QUICK}
        train(write_pairs(folder / "pairs.csv", pairs), output_dir=folder / "parser", **settings)
    return folder, folds


def test_the_checkpoint_holds_the_encoder_as_it_was(run):
    saved, given = (load_file(run[0] / name / "model.safetensors") for name in ("parser", "bert"))
    names = [name for name in given if not name.startswith("pooler")]
    assert names and all(
        saved[f"utterance_encoder.transformer.{n}"].equal(given[n].half()) for n in names
    )
    assert str(run[0]) not in "".join(
        p.read_text("utf-8") for p in (run[0] / "parser").glob("*.json")
    )


def test_every_pair_trains_the_model_and_is_judged_once_by_a_fold_that_never_saw_it(run):
    folder, folds = run
    marks = {f"x{k}" for k in range(len(CALLS))}
    assert marks <= C2FTokenizer.from_pretrained(folder / "parser").get_vocab().keys()
    held = [[text.split()[-1] for text in texts] for _, texts in folds]
    assert sorted(mark for own in held for mark in own) == sorted(marks)
    assert all(marks - set(words) == set(own) for (words, _), own in zip(folds, held, strict=True))
    card = (folder / "parser/README.md").read_text()
    assert "by cross-validation" in card and f"from {len(CALLS)} held-out pairs" in card


@pytest.mark.parametrize("model_type", TRACEABLE)
def test_graphs_give_what_torch_gives(model_type, run, tmp_path):
    encoder = pretrained.load_encoder(str(run[0] / "bert"), frozen=True)
    settings = encoder.settings | {"model_type": model_type, "votes": True}
    tokenizer = C2FTokenizer.from_pretrained(run[0] / "parser")
    model = C2FForSemanticParsing.from_tokenizer(
        tokenizer, hidden_size=8, embedding_size=4, encoder=settings
    )
    for tensor in (*model.parameters(), model.utterance_encoder.prototypes):
        torch.nn.init.normal_(tensor, std=0.3)
    model.generation_config.max_length = 12
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    texts, parser = [*TEXTS, LONG, "\u200b"], Parser.from_pretrained(tmp_path)
    assert parser.networks.frees_the_gil
    assert parser(texts) == nearly(on_torch(tokenizer, model)(texts), rel=1e-3)


def test_a_result_does_not_depend_on_the_batch(run):
    parser, texts = Parser.from_pretrained(run[0] / "parser"), [*TEXTS, LONG, *SENTENCES[:9]]
    assert parser(texts) == [parser(text) for text in texts]


def test_an_export_runs_without_torch(run, tmp_path):
    folder = export(run[0] / "parser", tmp_path / "out", "rooms")
    assert "tokenizers" in (folder / "pyproject.toml").read_text()
    code = (
        without("torch", "transformers", "c2f_hf") + f"import rooms; print(rooms.load()({TEXTS!r}))"
    )
    assert (
        run_python("-c", code, cwd=folder)
        == f"{Parser.from_pretrained(run[0] / 'parser')(TEXTS)}\n"
    )


@pytest.mark.parametrize("room", [0, 10**9])
def test_cached_states_are_the_encoders_for_the_request_as_a_whole(room, run, monkeypatch):
    monkeypatch.setattr(pretrained, "_MOST_CACHED", room)
    encoder = pretrained.load_encoder(str(run[0] / "bert"), frozen=True)
    pieces = C2FTokenizer.from_pretrained(run[0] / "parser")(
        ["call the ox7", LONG], return_tensors="pt"
    )
    pieces = pieces.feature_ids[..., 5:]
    direct = read_pieces(encoder.transformer, pieces, encoder.settings["marks"], [1, 2, 3])
    for _ in range(2):
        torch.testing.assert_close(encoder.states(pieces), direct, atol=5e-3, rtol=0)

    inputs = transformers.AutoTokenizer.from_pretrained(run[0] / "bert")(
        "the fox", return_tensors="pt"
    )
    states = encoder.transformer(**inputs).last_hidden_state[0, 1:-1]
    (found,) = encoder.states.read([encoder.pieces.describe(Utterance("the fox"))])
    expected = torch.stack([states[0], states[1:].mean(0), states.mean(0)])
    torch.testing.assert_close(found[:, -1].float(), expected, atol=5e-3, rtol=0)


def test_training_continues_from_it_and_leaves_it_frozen(run, tmp_path):
    pairs = write_pairs(tmp_path / "more.csv", PAIRS["json"])
    settings = {"num_train_epochs": 1, "rehearsal": 4}
    train(pairs, output_dir=tmp_path / "more", from_pretrained=run[0] / "parser", **settings)
    old, new = (
        load_pipeline(path).model.utterance_encoder
        for path in (run[0] / "parser", tmp_path / "more")
    )
    torch.testing.assert_close(
        new.transformer.state_dict(), old.transformer.state_dict(), rtol=0, atol=0
    )
    assert new.prototypes[: len(old.prototypes)].equal(old.prototypes)


def test_with_no_network_the_default_says_so_and_a_named_encoder_is_an_error(tmp_path, caplog):
    pairs = write_pairs(tmp_path / "pairs.csv", CALLS)
    for name, encoder in (("default", None), ("none", "none")):
        train(pairs, output_dir=tmp_path / name, encoder=encoder, **QUICK)
    assert re.findall("without an encoder.*points.*HF_HUB_OFFLINE", caplog.text)
    assert (
        len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("default", "none")})
        == 1
    )
    for named in ({"encoder": pretrained.ENGLISH}, {"base": True}):
        with pytest.raises(InputError, match="encoder"):
            train(pairs, output_dir=tmp_path / "never", **named)


@pytest.mark.parametrize(
    ("texts", "name"),
    [
        (["turn the kitchen lights off", "what is playing"], pretrained.ENGLISH),
        (["schalte das Licht im Flur aus", "wie wird das Wetter"], pretrained.MULTILINGUAL),
        (["打开客厅的灯", "明天天气怎么样"], pretrained.MULTILINGUAL),
    ],
)
def test_the_encoder_suits_the_language_and_is_announced(texts, name, monkeypatch, caplog):
    monkeypatch.setattr(pretrained, "load_encoder", lambda name, frozen: name)
    caplog.set_level("INFO", "c2f_hf")
    assert pretrained.default_encoder(texts) == name and name in caplog.text


def test_the_base_is_small_and_knows_nothing_of_the_benchmarks_domains():
    folder = checkpoint_path("base")
    assert sum(entry.stat().st_size for entry in os.scandir(folder)) <= 15e6
    entries = json.dumps(
        C2FTokenizer.from_pretrained(folder).codec.vocabularies, default=lambda v: v.entries
    )
    assert "alarm" in entries and not re.search("weather|remind", entries)


def test_by_default_a_few_pairs_teach_words_that_they_lack(tmp_path, online):
    """With the real encoder and the shipped base."""
    pairs, folder = write_pairs(tmp_path / "pairs.csv", CALLS), tmp_path / "parser"
    flags = (
        "--train-file",
        pairs,
        "--output-dir",
        folder,
        "--validation-share=0",
        "--num-train-epochs=12",
    )
    assert "without an encoder" not in run_c2f("train", *flags, env=online)
    results = Parser.from_pretrained(folder)(["illuminate the nursery", "make the lounge hotter"])
    assert [json.loads(result["output"]) for result in results] == [
        {"name": "light_room", "arguments": {"room": "nursery"}},
        {"name": "heat_room", "arguments": {"room": "lounge"}},
    ]
    assert "alarm" not in json.dumps(
        C2FTokenizer.from_pretrained(folder).vocabularies.values.entries
    )
    card = ModelCard.load(folder / "README.md")
    assert "TOPv2" in card.text and "CC BY-SA 4.0" in card.text
    assert card.data.base_model == pretrained.ENGLISH
