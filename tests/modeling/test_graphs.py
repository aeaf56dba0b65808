"""The graphs against the torch layers from which they are traced."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from c2f_hf import C2FForSemanticParsing, InputError, Parser, checkpoint_path
from c2f_hf.checkpoint.graph_files import Graphs
from c2f_hf.corpora.named import get_corpus
from c2f_hf.modeling.onnx.graphs import trace
from c2f_hf.runtime.batches import padded
from c2f_hf.runtime.graph_network import GraphNetwork
from c2f_hf.search.replay import replay
from c2f_hf.search.searching import search
from tests.support import PAIRS, SENTENCES, TEXTS, generate, half_trained, on_torch, tiny

VARIANTS = [{}, {"track_attention": True}, {"copy_mode": "oov"}, {"copy_mode": "none"}]
ABLATIONS = [{"attend_to_sketch": True}, {"read_whole_sketch": False}, {"one_stage": True}]


def on_graphs(tokenizer, model):
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    network = GraphNetwork(trace(C2FForSemanticParsing, model.config).graphs, weights)
    return Parser(tokenizer.codec, model.grammar, network, model.search_settings)


def searched(parser, texts, *options):
    inputs = padded([parser.read(text) for text in texts])
    with parser.networks.decoding() as network:
        found = search(network, parser.grammar, parser.settings, inputs, *options)
    return [[(output.choices, output.log_probs) for output in row] for row in found]


def assert_equals_the_layers(parser, layers, texts, *options):
    assert searched(parser, texts, *options) == [
        [(choices, pytest.approx(log_probs, abs=1e-4)) for choices, log_probs in row]
        for row in searched(layers, texts, *options)
    ]


@pytest.mark.parametrize(
    ("language", "settings"),
    [
        *((language, settings) for language in PAIRS for settings in VARIANTS),
        *zip(("json", "lambda", "python"), ABLATIONS, strict=True),
    ],
    ids=str,
)
def test_they_equal_the_layers_and_no_bit_depends_on_the_batch(language, settings):
    texts = [*TEXTS, "", "os x os x path 12 x", "a 'b' " * 13, *(t for t, _ in PAIRS[language])]
    parts = half_trained(language, **settings)
    parser = on_graphs(*parts)
    for options in [(1, 1), (2, 2), (4, 1), (5, 5)]:
        assert_equals_the_layers(parser, on_torch(*parts), texts, *options)
        together = searched(parser, texts, *options)
        assert together == [searched(parser, [text], *options)[0] for text in texts]
        assert together[::-2] == searched(parser, texts[::-2], *options)


def test_they_equal_the_layers_on_the_longest_utterance():
    parts = half_trained()
    assert_equals_the_layers(on_graphs(*parts), on_torch(*parts), ["set x to y " * 512], 2, 2)


def test_remembered_sketches_change_nothing_and_are_few(monkeypatch):
    parts, texts = half_trained(), [text for text, _ in PAIRS["python"]]
    expected = [searched(on_graphs(*parts), [text]) for text in texts]
    monkeypatch.setattr("c2f_hf.runtime.graph_network._MOST_SKETCHES", 2)
    parser = on_graphs(*parts)
    assert [searched(parser, [text]) for text in texts for _ in range(2)][1::2] == expected
    assert 0 < len(parser.networks._sketches) <= 2


def test_those_comparisons_meet_values_that_are_copied_and_generated():
    tokenizer, model = half_trained()
    found = searched(on_graphs(tokenizer, model), [text for text, _ in PAIRS["python"]])
    routes = [i - len(model.grammar.vocabulary) for ((choices, _),) in found for i in choices]
    values = [route for route in routes if route >= 0]
    assert min(values) < model.config.value_vocab_size <= max(values)


@pytest.fixture(scope="module")
def unrounded(django):
    """Django's graphs before their wide products are put into integers. Tiny models have none."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("c2f_hf.modeling.onnx.graphs.narrowed", lambda graph, _: graph)
        patch.setattr("c2f_hf.modeling.onnx.graphs._traced", {})
        return on_graphs(django.tokenizer, django.model)


@pytest.mark.parametrize("max_length", [2, 3, 5, 6, 7, 10**9])
def test_djangos_graphs_equal_the_layers_at_any_length_limit(django, unrounded, max_length):
    layers = on_torch(django.tokenizer, django.model)
    assert_equals_the_layers(unrounded, layers, TEXTS + SENTENCES[:40], 1, 1, max_length)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize("num_beams", [1, 5])
def test_they_equal_the_layers_on_django_but_for_rounding(django, unrounded, parser, num_beams):
    texts = get_corpus("django").load("validation").utterances[::4]
    expected = on_torch(django.tokenizer, django.model)(texts, num_beams=num_beams)
    assert unrounded(texts, num_beams=num_beams) == [pytest.approx(r, abs=1e-4) for r in expected]

    results = parser(texts, num_beams=num_beams)
    assert results == [parser(text, num_beams=num_beams) for text in texts]
    pairs = list(zip(results, expected, strict=True))
    assert all(r["confidence"] == pytest.approx(e["confidence"], abs=0.05) for r, e in pairs)
    assert all(r["output"] == e["output"] for r, e in pairs if e["confidence"] > 0.5)
    assert sum(r["output"] != e["output"] for r, e in pairs) <= len(texts) / 100


def test_the_shipped_graphs_are_those_of_todays_layers_and_hold_no_weights(django, parser):
    shipped = Graphs.load(Path(checkpoint_path("django")))
    traced = trace(C2FForSemanticParsing, django.model.config).graphs
    assert (shipped.architecture, shipped.weights) == (traced.architecture, traced.weights)
    fresh = on_graphs(django.tokenizer, django.model)
    assert_equals_the_layers(parser, fresh, SENTENCES[:20], 3, 3)
    assert sum(map(len, shipped.graphs.values())) < 200_000


def test_a_replay_sees_the_attention_and_gates_of_teacher_forcing(django, unrounded):
    text = "call the method zorbles.append with an argument string 'two words'."
    forced = generate(django.tokenizer, django.model, [text])
    inputs, words = padded([unrounded.read(text)]), forced.sketch_attentions.size(-1)
    seen = replay(unrounded.networks, unrounded.grammar, inputs, forced.sequences[0].tolist())
    wanted = forced.sketch_attentions, forced.fill_attentions, forced.gates
    for ours, theirs in zip(seen[:3], wanted, strict=True):
        np.testing.assert_allclose(ours, theirs[0], atol=1e-5)
    assert len(seen.sketch_attention[0]) == words


def test_tracing_is_blind_to_the_callers_modes_and_leaves_the_seed_alone(tmp_path):
    tokenizer, model = tiny(pairs=[("modes", "f(modes, 1)")])
    state = torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu"):
        model.train().save_pretrained(tmp_path)
    assert torch.equal(state, torch.get_rng_state())
    tokenizer.save_pretrained(tmp_path)
    assert_equals_the_layers(Parser.from_pretrained(tmp_path), on_torch(tokenizer, model), TEXTS)


def test_graphs_that_no_longer_suit_the_config_are_not_used(tmp_path):
    tokenizer, model = half_trained()
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path)
    before = Parser.from_pretrained(tmp_path)(TEXTS)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"copy_mode": "oov"}))
    edited = on_torch(tokenizer, C2FForSemanticParsing.from_pretrained(tmp_path))
    assert_equals_the_layers(Parser.from_pretrained(tmp_path), edited, TEXTS)
    assert edited(TEXTS) != before


@pytest.mark.parametrize("part", ["utterance_encoder", "sketch_decoder", "fill_decoder"])
def test_weights_that_are_not_numbers_are_reported(part):
    tokenizer, model = half_trained()
    getattr(model, part).embedding.weight.data.fill_(torch.nan)
    with pytest.raises(InputError, match="damaged"):
        generate(tokenizer, model, TEXTS[:1])
    with pytest.raises(InputError, match=f"damaged: {part}"):
        on_graphs(tokenizer, model)


@pytest.mark.parametrize("field", ["input_ids", "feature_ids", "sketch_ids"])
def test_an_id_out_of_range_is_an_error_not_a_stray_read(field):
    tokenizer, model = tiny()
    inputs = tokenizer(TEXTS[:1], return_tensors="pt")
    inputs["sketch_ids"] = torch.tensor([tokenizer.encode_sketch("NAME")])
    inputs[field][0, 0] = 10**7
    with pytest.raises(IndexError):
        model.generate(**inputs)
