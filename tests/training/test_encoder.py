"""`--encoder`, with a tiny BERT of random weights in place of one from the Hub."""

import json

import pytest
import torch
import transformers

from c2f_hf import InputError, Parser, train
from c2f_hf.hub.loading import load_pipeline
from tests.support import PAIRS, TEXTS, nearly, run_python, save_tiny_bert, without, write_pairs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    save_tiny_bert(folder / "bert")
    train(
        write_pairs(folder / "pairs.csv", PAIRS["python"] * 4),
        output_dir=folder / "parser",
        encoder=folder / "bert",
        encoder_learning_rate=0,
        hidden_size=48,
        num_train_epochs=30,
        learning_rate=0.01,
        dropout=0.0,
        validation_share=0,
    )
    return folder


@torch.no_grad()
def test_a_word_gets_the_mean_state_of_its_pieces(folder):
    parser, bert = (
        load_pipeline(folder / "parser"),
        transformers.AutoModel.from_pretrained(folder / "bert"),
    )
    texts = ["call the fox", "the ox " * 20]  # the second needs several windows
    pieces = parser.tokenizer(texts, return_tensors="pt").feature_ids[..., 5:]
    found = parser.model.utterance_encoder.word_states(pieces)[:, :, 0]
    inputs = transformers.AutoTokenizer.from_pretrained(folder / "bert")(
        texts[0], return_tensors="pt"
    )
    states = bert(**inputs).last_hidden_state[0]
    torch.testing.assert_close(
        found[0, :3], torch.stack([states[1], states[2], states[3:6].mean(0)])
    )
    assert found[1, :40].any(-1).all() and not found[0, 3:].any()


def test_the_checkpoint_holds_the_encoder_and_loads_without_the_package(folder):
    utterances, targets = zip(*PAIRS["python"], strict=True)
    code = f"""import json, transformers
parser = transformers.pipeline("semantic-parsing", model="parser", trust_remote_code=True)
print(json.dumps([result["output"] for result in parser({utterances!r})]))"""
    hidden = (folder / "bert").rename(folder / "elsewhere")
    try:
        assert json.loads(run_python("-c", without("c2f_hf") + code, cwd=folder)) == list(targets)
    finally:
        hidden.rename(folder / "bert")


def test_training_continues_from_it(folder, tmp_path):
    train(
        folder / "pairs.csv",
        output_dir=tmp_path,
        from_pretrained=folder / "parser",
        num_train_epochs=1,
    )
    assert load_pipeline(tmp_path)("if not")["output"] == "else:"


def test_a_missing_encoder_is_named(folder, tmp_path):
    with pytest.raises(InputError, match="can't load the encoder nobody/nothing"):
        train(folder / "pairs.csv", output_dir=tmp_path, encoder="nobody/nothing")


def test_graphs_run_it_as_torch_does(folder):
    assert Parser.from_pretrained(folder / "parser")(TEXTS) == nearly(
        load_pipeline(folder / "parser")(TEXTS)
    )
