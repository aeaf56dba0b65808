import json
import re

import pytest
import torch
import transformers
from huggingface_hub import ModelCard

from c2f_hf import InputError, train
from c2f_hf.hub.loading import load_model, load_pipeline
from c2f_hf.modeling.layers import UtteranceEncoder
from c2f_hf.structured import DependencyTree
from c2f_hf.syntax import DependencyParser, SentenceTokenizer, TreeClassifier, TreeClassifierConfig
from c2f_hf.syntax.modeling_syntax import tree_layer_of
from c2f_hf.syntax.tokenization_syntax import Lexicon, split_words
from c2f_hf.syntax.tree_layer import _centre
from tests.support import PAIRS, ROOT, write_pairs
from tests.syntax.treebank import sentences, write_treebank

SMALL = {"embedding_size": 16, "hidden_size": 16, "num_train_epochs": 6, "learning_rate": 0.01}
TEXTS = ["the red zebra sees the hen", "the blue owl likes elk"]
HEADS = [[3, 3, 4, 0, 6, 4], [3, 3, 4, 0, 4]]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("syntax")
    write_pairs(folder / "labels.csv", [(" ".join(w), label) for w, _, label in sentences(48, 1)])
    write_treebank(folder / "trees.conllu")
    train(folder / "trees.conllu", output_dir=folder / "parser", **SMALL | {"num_train_epochs": 20})
    return folder


def heads(model, tokenizer, texts=TEXTS):
    return model.heads(**tokenizer(texts, padding=True, return_tensors="pt"))


def classifier(**tree):
    lexicon = Lexicon.from_sentences([text.split() for text in TEXTS])
    sizes = {"vocab_size": len(lexicon.vocabulary), "embedding_size": 4, "hidden_size": 6}
    torch.manual_seed(0)
    model = TreeClassifier(TreeClassifierConfig(tree=sizes | tree, **sizes))
    return model.eval(), SentenceTokenizer(lexicons=(lexicon, lexicon))


def test_a_conllu_file_trains_a_dependency_parser(files):
    model = transformers.AutoModel.from_pretrained(files / "parser")
    assert isinstance(model, DependencyParser)
    assert heads(model, transformers.AutoTokenizer.from_pretrained(files / "parser")) == HEADS
    with pytest.raises(InputError, match="DependencyParser, not a Coarse-to-Fine parser"):
        load_pipeline(files / "parser")


@pytest.mark.parametrize("features", ["head", "graph"])
def test_each_word_reads_its_neighbours_in_the_tree(features):
    model, tokenizer = classifier(features=features)
    batch = tokenizer(TEXTS, return_tensors="pt")
    encoder, mask = model.encoder, batch.attention_mask.bool()
    found = encoder(batch.input_ids, batch.feature_ids, mask).states[1]

    alone = tokenizer(TEXTS[1], return_tensors="pt")
    ids, own = alone.input_ids, alone.feature_ids[..., :4]
    h = UtteranceEncoder.forward(encoder, ids, own, ids > 0).states[0]
    (tree,) = model.heads(**alone)
    for j, head in enumerate(tree):
        update = encoder.own(h[j]) + encoder.head(h[head - 1])  # the root's state is the last
        if features == "graph":
            update += sum(encoder.dependents(h[k]) for k in range(len(tree)) if tree[k] == j + 1)
        torch.testing.assert_close(found[j], h[j] + update.relu())


@pytest.mark.parametrize("projective", [False, True])
@pytest.mark.parametrize("estimator", ["spigot", "straight-through", "attention", "pipeline"])
def test_the_downstream_loss_reaches_the_parser_unless_it_is_a_pipeline(estimator, projective):
    model, tokenizer = classifier(estimator=estimator, projective=projective)
    batch = tokenizer([*TEXTS, "", "hen"], return_tensors="pt")
    model(**batch, labels=torch.tensor([0, 1, 0, 1])).loss.backward()
    gradients = torch.cat([p.grad.flatten() for p in tree_layer_of(model).parameters()])
    assert gradients.isfinite().all()
    assert bool(gradients.any()) == (estimator != "pipeline")


@pytest.mark.parametrize("loss", ["likelihood", "hinge"])
def test_a_classifier_learns_labels_and_trees_together(loss, files, tmp_path, c2f):
    flags = [f"--{name}={value}" for name, value in (SMALL | {"learning_rate": 3e-3}).items()]
    status, _, error = c2f(
        *("train", "--task=classification", "--train-file", files / "labels.csv", *flags),
        *("--syntax=spigot", "--treebank", files / "trees.conllu", "--tree-loss", loss),
        *("--num-train-epochs=12", "--dropout=0", "--output-dir", tmp_path),
    )
    assert status == 0, error
    classify = transformers.pipeline("text-classification", model=str(tmp_path))
    assert [result["label"] for result in classify(TEXTS)] == ["red", "blue"]
    assert heads(classify.model, classify.tokenizer) == HEADS


def test_the_semantic_parser_with_syntax_trains_saves_and_continues(files, tmp_path):
    pairs = write_pairs(tmp_path / "pairs.csv", PAIRS["sql"] * 4)
    settings = {
        "hidden_size": 48,
        "num_train_epochs": 20,
        "learning_rate": 0.01,
        "per_device_train_batch_size": 4,
        "validation_share": 0,
        "dropout": 0,
    }
    start = {"syntax": "spigot", "tree_parser": files / "parser", "tree_features": "graph"}
    train(pairs, output_dir=tmp_path / "a", treebank=files / "trees.conllu", **start, **settings)
    train(pairs, output_dir=tmp_path / "b", from_pretrained=tmp_path / "a", num_train_epochs=1)
    utterances, targets = zip(*PAIRS["sql"], strict=True)
    for folder in "ab":
        parser = transformers.pipeline("semantic-parsing", model=str(tmp_path / folder))
        assert tuple(result["output"] for result in parser(utterances)) == targets
        assert heads(parser.model, parser.tokenizer) == HEADS


def test_without_a_treebank_only_the_estimator_moves_the_parser(files, tmp_path):
    start = load_model(files / "parser")[0].tree_layer.biaffine.weight
    for estimator in ("pipeline", "spigot"):
        settings = SMALL | {"num_train_epochs": 1, "weight_decay": 0, "task": "classification"}
        settings |= {"syntax": estimator, "tree_parser": files / "parser"}
        train(files / "labels.csv", output_dir=tmp_path / estimator, **settings)
        end = tree_layer_of(load_model(tmp_path / estimator)[0]).biaffine.weight
        assert torch.equal(start, end) == (estimator == "pipeline")


def test_spigot_gives_the_same_update_however_a_batch_is_divided(files, tmp_path):
    quiet = {"dropout": 0, "word_dropout": 0}
    train(files / "trees.conllu", output_dir=tmp_path / "parser", **SMALL | quiet)
    settings = SMALL | quiet | {"task": "classification", "num_train_epochs": 1, "syntax": "spigot"}
    settings |= {"tree_parser": tmp_path / "parser", "treebank": files / "trees.conllu"}
    for parts in (1, 3):
        sizes = {"gradient_accumulation_steps": parts, "per_device_train_batch_size": 12 // parts}
        train(files / "labels.csv", output_dir=tmp_path / str(parts), **settings, **sizes)
    one, three = (load_model(tmp_path / name)[0].state_dict() for name in "13")
    name = "encoder.tree_layer.biaffine.weight"
    torch.testing.assert_close(one[name], three[name], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"treebank": "ewt"}, "--treebank needs --syntax"),
        ({"task": "classification", "copy_mode": "oov"}, "--copy-mode is not for --task"),
        ({"syntax": "pipeline", "spigot_step_size": 2}, "needs --syntax spigot"),
        ({"syntax": "spigot", "tree_parser": "django"}, "django has no dependency parser"),
        ({"syntax": "spigot", "treebank": "nowhere.conllu"}, "nowhere.conllu: No such file"),
        ({"task": "classification"}, "4 different labels in 4 rows"),
    ],
)
def test_mistaken_settings_are_named(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(write_pairs(tmp_path / "a.csv", PAIRS["sql"]), output_dir=tmp_path / "b", **settings)


def test_words_are_cut_as_in_a_treebank():
    words = ["It", "'s", "1,200.5", "...", "I", "ca", "n't", "!"]
    assert split_words("It's 1,200.5... I can't!") == split_words(" ".join(words)) == words


def test_the_cards_snippets_run(files, tmp_path, monkeypatch, capsys):
    settings = SMALL | {"task": "classification", "syntax": "attention"}
    train(files / "labels.csv", output_dir=tmp_path, tree_parser=files / "parser", **settings)
    for folder, answer in [(files / "parser", HEADS[0]), (tmp_path, "red")]:
        monkeypatch.chdir(folder)
        monkeypatch.setattr("sys.stdin", [TEXTS[0]])
        card = ModelCard.load(folder / "README.md")
        exec(re.search(r"```python\n(.*?)```", card.text, re.DOTALL)[1], {})
        assert capsys.readouterr().out == f"{answer}\n"
        assert card.data.eval_results[0].metric_type in ("uas", "accuracy")


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/fixtures/sentences_*/*")), ids=lambda p: p.name
)
def test_a_stored_sentence_model_of_each_format_answers_as_it_did(folder):
    model, tokenizer = load_model(folder)
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    assert heads(model, tokenizer) == expected["heads"]
    scores = model(**tokenizer(TEXTS[1], return_tensors="pt"))[0]
    torch.testing.assert_close(scores, torch.tensor(expected["scores"]), atol=1e-3, rtol=0)


def test_centring_keeps_the_trees_and_blocks_gradients_that_could_change_none():
    torch.manual_seed(0)
    tree, lengths = DependencyTree(), [5, 2, 1, 0]
    scores = torch.randn(4, 6, 6, requires_grad=True)
    mask = tree.mask(scores, lengths)
    centred = _centre(scores, mask)
    torch.testing.assert_close(tree.marginals(centred, lengths), tree.marginals(scores, lengths))
    (gradient,) = torch.autograd.grad(centred, scores, torch.randn(4, 6, 6) * mask)
    assert gradient.abs().max() > 0.5
    assert max(gradient.sum(2).abs().max(), gradient[:, :, 0].sum(1).abs().max()) < 1e-5
