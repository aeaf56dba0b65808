"""Arc labels, CoNLL-U output, and a dependency parser that reads a frozen encoder."""

import json
import shutil

import conllu
import pytest
import torch

from c2f_hf import train
from c2f_hf.evaluation.attachment import judged_arcs
from c2f_hf.hub.loading import load_model
from c2f_hf.readers.pairs import Pairs
from c2f_hf.syntax.modeling_syntax import tree_layer_of
from tests.support import PAIRS, ROOT, save_tiny_bert, write_pairs
from tests.syntax.treebank import sentences, write_treebank

STORED = ROOT / "tests/fixtures/sentences_2/labelled"
ARCS = [(3, "det"), (3, "amod"), (4, "nsubj"), (0, "root"), (4, "obj")]
SMALL = {"embedding_size": 16, "hidden_size": 16, "learning_rate": 0.02, "dropout": 0.1}


def arcs(folder, text="the blue owl likes elk"):
    model, tokenizer = load_model(folder)
    return model.arcs(**tokenizer(text, return_tensors="pt"))[0]


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    return write_treebank(tmp_path_factory.mktemp("dependencies") / "trees.conllu")


def test_a_parser_learns_labels_over_an_encoder_that_it_leaves_as_it_was(treebank, tmp_path):
    bert = save_tiny_bert(tmp_path / "bert")
    pretrained = load_model(STORED)[0].tree_layer.encoder.transformer.state_dict()
    train(treebank, output_dir=tmp_path / "a", encoder=str(bert), num_train_epochs=20, **SMALL)
    shutil.rmtree(bert)
    assert arcs(tmp_path / "a") == arcs(STORED) == ARCS
    saved = load_model(tmp_path / "a")[0].tree_layer.encoder.transformer.state_dict()
    torch.testing.assert_close(saved, pretrained, atol=0, rtol=0)


def test_other_models_start_from_a_parser_with_an_encoder_and_stand_alone(treebank, tmp_path):
    labels = write_pairs(tmp_path / "a.csv", [(" ".join(w), c) for w, _, c in sentences(24)])
    pairs = write_pairs(tmp_path / "b.csv", PAIRS["sql"])
    start = {"tree_parser": STORED, "num_train_epochs": 1}
    task = start | SMALL | {"syntax": "pipeline", "weight_decay": 0}
    train(labels, task="classification", output_dir=tmp_path / "a", **task)
    train(pairs, output_dir=tmp_path / "b", validation_share=0, **task)
    train(pairs, output_dir=tmp_path / "c", from_pretrained=tmp_path / "b", weight_decay=0)
    train(treebank, output_dir=tmp_path / "d", learning_rate=1e-5, **start)
    assert arcs(tmp_path / "d") == ARCS

    def scores(folder):
        model, tokenizer = load_model(folder)
        layer, inputs = tree_layer_of(model), tokenizer("the red fox sees hen", return_tensors="pt")
        return layer.score(layer.read(inputs.feature_ids))[0]

    for name in "abc":
        torch.testing.assert_close(scores(tmp_path / name), scores(STORED))


def test_a_trained_parser_has_a_learning_rate_of_its_own(treebank, tmp_path):
    """AdamW's first step moves a weight in proportion to the rate."""
    labels = write_pairs(tmp_path / "a.csv", [(" ".join(w), c) for w, _, c in sentences(8)])
    settings = SMALL | {"task": "classification", "syntax": "pipeline", "treebank": treebank}
    settings |= {"tree_parser": STORED, "num_train_epochs": 1, "weight_decay": 0}

    def moved(name, rate):
        train(labels, output_dir=tmp_path / name, tree_learning_rate=rate, **settings)
        before, after = (tree_layer_of(load_model(own)[0]) for own in (STORED, tmp_path / name))
        return (after.biaffine.weight - before.biaffine.weight).abs().max().item()

    assert moved("usual", None) / moved("given", 0.01) == pytest.approx(1e-4 / 0.01, rel=0.01)
    assert moved("frozen", 0.0) == 0


def test_a_label_counts_only_with_its_head_and_without_its_subtype():
    gold = Pairs("", [1], ["a\tb\tc\td"], ["2 0 2 2"], relations=[["nmod:poss", "root", "a", "b"]])
    found = [[(2, "nmod"), (0, "root"), (2, "b"), (1, "b")]]
    assert judged_arcs(gold, found) == [(True, True), (True, True), (True, False), (False, False)]


def test_parse_writes_conllu_and_goes_on_after_a_refusal(c2f):
    texts = ["the blue owl likes elk", "", "a " * 3000, "# hen"]
    status, out, error = c2f("parse", "--model", STORED, *texts)
    first, last = conllu.parse(out)
    assert [(token["head"], token["deprel"]) for token in first] == ARCS
    assert (last.metadata["sent_id"], [token["form"] for token in last]) == ("4", ["#", "hen"])
    assert [token["deprel"] == "root" for token in last] == [token["head"] == 0 for token in last]
    assert status == 2 and error.startswith("c2f: error: text 3: ")
    assert (
        "--json is not for a dependency parser" in c2f("parse", "--model", STORED, "--json", "a")[2]
    )


def test_evaluate_scores_the_trees_that_it_writes(treebank, c2f, tmp_path):
    wrong, written = tmp_path / "wrong.conllu", tmp_path / "found.conllu"
    wrong.write_text(treebank.read_text().replace("amod", "nmod").replace("3\tdet", "4\tdet"))
    _, out, _ = c2f("evaluate", "--model", STORED, "--test-file", wrong, "--predictions", written)
    found, gold = (
        [token for tree in conllu.parse(path.read_text()) for token in tree]
        for path in (written, wrong)
    )
    expected = {
        metric: 100 * sum(all(a[k] == b[k] for k in keys) for a, b in zip(found, gold, strict=True))
        for metric, keys in {"uas": ["form", "head"], "las": ["head", "deprel"]}.items()
    }
    assert json.loads(out) == {"examples": 48} | {
        metric: round(right / len(gold), 2) for metric, right in expected.items()
    }
    assert 0 < expected["las"] < expected["uas"] < 100 * len(gold)
