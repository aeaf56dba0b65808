"""The pipeline answers as the model's layers do now, whatever was done to them."""

import copy
import pickle

import pytest
import torch
import transformers
from torch import nn
from torch.nn.utils import parametrize, prune

from c2f_hf import C2FForSemanticParsing, InputError
from c2f_hf.modeling import layers
from c2f_hf.runtime.graph_network import GraphNetwork
from tests.support import PAIRS, SENTENCES, TEXTS, half_trained, nearly, on_torch, take_steps, tiny


def pipeline(tokenizer, model, **options):
    return transformers.pipeline("semantic-parsing", model=model, tokenizer=tokenizer, **options)


def runs_on_graphs(parser):
    with parser.as_parser().networks.decoding() as network:
        return isinstance(network, GraphNetwork)


class Halved(nn.Module):
    def forward(self, x):
        return x / 2


class HalvedLinear(nn.Linear):
    def forward(self, x):
        return super().forward(x) / 2


class Forgetful(C2FForSemanticParsing):
    def steps(self):
        return super().steps() | {"read_utterance": self.read_nothing}

    def read_nothing(self, input_ids, attention_mask, feature_ids):
        return self.stages.read_utterance(input_ids, attention_mask, 0 * feature_ids)


def scale_all(model):
    for weight in model.parameters():
        weight.data.mul_(1.1)


def swap_two_rows(model):
    rows = model.sketch_decoder.output.weight.detach().numpy()
    rows[[3, 4]] = rows[[4, 3]]


def other_weights(model):
    config = model.config
    _, other = half_trained(config.language, 1, track_attention=config.track_attention)
    model.load_state_dict(other.state_dict(), assign=True)


def patch_forward(model):
    forward = model.fill_decoder.combine.forward
    model.fill_decoder.combine.forward = lambda x: forward(x) / 2


NEW_WEIGHTS = {
    "in place": scale_all,
    "one number": lambda m: m.sketch_decoder.output.weight.data[1, 3].add_(3),
    "through numpy": swap_two_rows,
    "converted": lambda m: m.bfloat16().float(),
    "replaced": other_weights,
}
NEW_LAYERS = {
    "subclassed": lambda m: setattr(m.sketch_decoder.combine, "__class__", HalvedLinear),
    "subclassed model": lambda m: setattr(m, "__class__", Forgetful),
    "wrapped": lambda m: setattr(
        m.fill_decoder, "combine", nn.Sequential(m.fill_decoder.combine, Halved())
    ),
    "wrapped in known layers": lambda m: m.copy_gate.vocabulary.insert(1, nn.Linear(3, 3)),
    "hooked": lambda m: m.fill_decoder.combine.register_forward_hook(lambda _, __, y: y / 2),
    "hooked before": lambda m: m.sketch_decoder.output.register_forward_pre_hook(
        lambda _, x: x[0] / 2
    ),
    "patched": patch_forward,
    "without a bias": lambda m: setattr(m.sketch_decoder.output, "bias", None),
    "pruned": lambda m: prune.l1_unstructured(m.fill_decoder.combine, "weight", 0.5),
    "parametrized": lambda m: parametrize.register_parametrization(
        m.sketch_decoder.combine, "weight", Halved()
    ),
    "bfloat16": lambda m: m.bfloat16(),
}


def assert_follows(parser, change):
    before = parser(TEXTS, fallback=False)
    assert runs_on_graphs(parser)
    change()
    after = parser(TEXTS, fallback=False)
    expected = on_torch(parser.tokenizer, parser.model)(TEXTS, fallback=False)
    assert after == nearly(expected)
    assert after != nearly(before)


def rated(language, **settings):
    """A pipeline whose confidence shows the model's scores even for ill-formed outputs."""
    tokenizer, model = half_trained(language, **settings)
    tokenizer.target_language.is_well_formed = lambda _: True
    return pipeline(tokenizer, model)


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("track_attention", [False, True])
@pytest.mark.parametrize("change", ["trained", *NEW_WEIGHTS])
def test_it_follows_the_weights(language, track_attention, change):
    parser = rated(language, track_attention=track_attention)
    apply = NEW_WEIGHTS.get(change, lambda model: take_steps(parser.tokenizer, model))
    assert_follows(parser, lambda: apply(parser.model))


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("change", NEW_LAYERS)
def test_it_follows_the_layers_changed_before_or_after_it_was_made(language, change):
    parser = rated(language)
    assert_follows(parser, lambda: NEW_LAYERS[change](parser.model))
    assert not runs_on_graphs(parser)
    assert not runs_on_graphs(pipeline(parser.tokenizer, parser.model))


@pytest.mark.parametrize("language", PAIRS)
def test_it_follows_changes_to_the_code_and_then_returns_to_the_graphs(language, monkeypatch):
    parser, attend, embed = rated(language), layers.attend, layers.UtteranceEncoder.embed
    for patch in [
        (layers, "attend", lambda queries, memory: attend(queries / 9, memory)),
        (layers.UtteranceEncoder, "embed", lambda *inputs: embed(*inputs) / 2),
    ]:
        assert_follows(parser, lambda patch=patch: monkeypatch.setattr(*patch))
        monkeypatch.undo()

    def halve(layer, _, output):
        return output / 2 if type(layer) is nn.Linear else output

    hooks = []
    try:
        assert_follows(
            parser, lambda: hooks.append(nn.modules.module.register_module_forward_hook(halve))
        )
    finally:
        hooks[0].remove()
    assert runs_on_graphs(parser)


def test_a_lazy_iterator_follows_a_change_between_its_batches():
    parser = rated("json")
    results = parser(iter(["go", "go"]), batch_size=1)
    first = next(results)
    scale_all(parser.model)
    assert next(results) == parser("go") != first


def test_weights_that_lie_otherwise_in_memory_change_nothing():
    parser = rated("python")
    before, layer = parser(TEXTS), parser.model.sketch_decoder.output
    layer.weight.data = layer.weight.data.T.contiguous().T
    assert parser(TEXTS) == before


def test_it_gives_the_results_of_parser_and_survives_copying(django, parser):
    expected = [pytest.approx(result, abs=1e-5) for result in parser(SENTENCES[:20], num_beams=2)]
    django(SENTENCES[0])
    for one in (django, copy.deepcopy(django), pickle.loads(pickle.dumps(django))):
        assert one(SENTENCES[:20], num_beams=2) == expected


def test_options_given_on_making_it_hold_until_a_call_gives_others():
    parser = pipeline(*half_trained("json"), top_k=2, batch_size=2, num_workers=2)
    assert [len(parser("go")), len(parser("go", top_k=3))] == [2, 3]


def test_a_tokenizer_from_another_model_is_refused():
    with pytest.raises(InputError, match="vocabularies"):
        pipeline(tiny("json")[0], tiny("sql")[1])


def test_uncalibrated_confidence_is_the_probability_of_the_output():
    tokenizer, model = tiny("json")
    output = model.generate(**tokenizer("go", return_tensors="pt"), return_dict_in_generate=True)
    assert pipeline(tokenizer, model)("go")["confidence"] == pytest.approx(
        torch.exp(output.sequences_scores).item(), rel=1e-4
    )
