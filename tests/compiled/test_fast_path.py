"""Compiled code and the NumPy twin, against the torch layers."""

import copy
import threading

import pytest
import torch
from torch.nn.utils import prune

from c2f_hf import InputError
from c2f_hf.compiled.network import CompiledNetwork
from c2f_hf.data.corpora import get_corpus
from c2f_hf.parser.decoding import Decoder
from c2f_hf.parser.network import TorchNetwork
from c2f_hf.parser.network_numpy import NumpyNetwork
from tests.support import PAIRS, TEXTS, generate, run_python, tiny, without

SENTENCES = [f"if x{k} is smaller than {k}, " + "call f. " * (k % 4) for k in range(150)]


def train(tokenizer, model, steps=1):
    texts, targets = map(list, zip(*PAIRS[model.config.language], strict=True))
    batch = tokenizer(texts, targets, padding=True, return_tensors="pt")
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05, fused=True)
    for _ in range(steps):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def half_trained(language="python", seed=0, **settings):
    """With random weights, few sketches would have holes and fewer would end by themselves."""
    tokenizer, model = tiny(language, seed, dropout=0.0, word_dropout=0.0, **settings)
    train(tokenizer, model, steps=30)
    model.generation_config.max_length = 30
    return tokenizer, model


def on_each_path(model):
    """The model three times over, sharing its weights: in torch, in NumPy and compiled."""
    plain, in_numpy = copy.copy(model), copy.copy(model)
    plain._network_class, in_numpy._may_compile = lambda: TorchNetwork, False
    assert in_numpy._network_class() is NumpyNetwork
    assert model._network_class().func is CompiledNetwork
    return plain, in_numpy, model


def assert_equals_the_plain_path(tokenizer, model, texts=TEXTS, **options):
    plain, *fast = [dict(generate(tokenizer, m, texts, **options)) for m in on_each_path(model)]
    torch.testing.assert_close(fast, [plain, plain], atol=1e-4, rtol=1e-4)


@pytest.fixture
def two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"track_attention": True}, {"copy_mode": "oov"}, {"copy_mode": "none"}],
    ids=str,
)
def test_each_equals_the_plain_path(language, settings):
    texts = [*TEXTS, "", "os x os x path 12 x", *(text for text, _ in PAIRS[language])]
    tokenizer, model = half_trained(language, **settings)
    for beams, kept in [(1, 1), (2, 2), (4, 1), (5, 5)]:
        options = {"num_beams": beams, "num_return_sequences": kept}
        assert_equals_the_plain_path(tokenizer, model, texts, **options)


def test_those_comparisons_meet_accepted_guesses_that_copy_and_generate():
    tokenizer, model = half_trained()
    inputs = tokenizer([text for text, _ in PAIRS["python"]], padding=True, return_tensors="np")
    guesses = model._compiled_network()(model, inputs).guess([30] * len(inputs.input_ids))
    accepted = [guess for guess in guesses if model.grammar.accepts(guess.sketch, 30)]
    values = [value for guess in accepted for value in guess.values]
    assert min(values) < model.config.value_vocab_size <= max(values)


def test_a_trained_model_needs_no_search_to_equal_the_plain_path(django, monkeypatch):
    assert_equals_the_plain_path(django.tokenizer, django.model, SENTENCES[:40])
    monkeypatch.delattr(Decoder, "_search")
    assert django(SENTENCES[0])["output"] == "if x0 < 0:"


@pytest.mark.parametrize("max_length", [2, 3, 5, 6, 7, 10**9])
def test_a_guess_that_breaks_the_length_limit_is_searched_again(django, max_length):
    assert_equals_the_plain_path(django.tokenizer, django.model, TEXTS, max_length=max_length)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize("num_beams", [1, 5])
def test_each_equals_the_plain_path_on_django(django, num_beams, monkeypatch):
    texts = get_corpus("django").load("validation").utterances[::4]
    results = []
    for model in on_each_path(django.model):
        monkeypatch.setattr(django, "model", model)
        results.append(django(texts, num_beams=num_beams))
    assert results[1:] == [[pytest.approx(result, abs=1e-4) for result in results[0]]] * 2


@pytest.mark.parametrize(
    "change",
    [
        train,
        lambda _, model: model.copy_gate.start.weight.data.mul_(1.5),
        lambda _, model: model.bfloat16().float(),
        lambda _, model: model.load_state_dict(half_trained(seed=1)[1].state_dict(), assign=True),
    ],
    ids=["trained", "in place", "converted", "replaced"],
)
def test_each_follows_the_weights(change):
    tokenizer, model = half_trained()
    before = generate(tokenizer, model, TEXTS).sequences_scores
    change(tokenizer, model)
    assert_equals_the_plain_path(tokenizer, model)
    assert not before.equal(generate(tokenizer, model, TEXTS).sequences_scores)


def transpose_in_memory(layer):
    layer.weight.data = layer.weight.data.T.contiguous().T


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.bfloat16(),
        lambda model: prune.l1_unstructured(model.fill_decoder.combine, "weight", 0.5),
        lambda model: transpose_in_memory(model.sketch_decoder.output),
    ],
    ids=["bfloat16", "pruned", "transposed"],
)
def test_other_weights_are_not_given_to_compiled_code(change):
    tokenizer, model = tiny()
    assert model._compiled_network()
    change(model)
    assert not model._compiled_network()
    assert generate(tokenizer, model, TEXTS).sequences_scores.isfinite().all()


@pytest.mark.parametrize("part", ["utterance_encoder", "sketch_decoder", "fill_decoder"])
def test_weights_that_are_not_numbers_are_reported(part):
    tokenizer, model = half_trained()
    getattr(model, part).embedding.weight.data.fill_(torch.nan)
    with pytest.raises(InputError, match="damaged"):
        generate(tokenizer, model, TEXTS[:1])


@pytest.mark.parametrize("field", ["input_ids", "feature_ids", "sketch_ids"])
def test_an_id_out_of_range_is_an_error_not_a_stray_read(field):
    tokenizer, model = tiny()
    inputs = tokenizer(TEXTS[:1], return_tensors="pt")
    inputs["sketch_ids"] = torch.tensor([tokenizer.encode_sketch("NAME")])
    inputs[field][0, 0] = 10**7
    with pytest.raises(IndexError):
        model.generate(**inputs)


@pytest.mark.usefixtures("two_threads")
def test_threads_and_batches_change_nothing_and_checks_stay_on_the_callers_thread(
    django, monkeypatch
):
    alone = [django(text) for text in SENTENCES]
    searchers, checkers, search = set(), set(), django.model._search

    def noting(*arguments):
        searchers.add(threading.current_thread())
        return search(*arguments)

    monkeypatch.setattr(django.model, "_search", noting)
    assert django(SENTENCES, check=lambda _: not checkers.add(threading.current_thread())) == alone
    assert django(SENTENCES, batch_size=3) == alone
    assert checkers == {threading.current_thread()} != searchers


@pytest.mark.usefixtures("two_threads")
def test_an_error_on_any_thread_reaches_the_caller_and_leaves_no_thread(django):
    before = threading.active_count()
    with pytest.raises(InputError, match="max_length"):
        django(SENTENCES, max_length=1)
    with pytest.raises(ZeroDivisionError) as _kept:
        django(SENTENCES, check=lambda _: 1 / 0)
    assert threading.active_count() == before


@pytest.mark.usefixtures("two_threads")
def test_a_thread_that_outlives_the_main_one_can_still_parse_a_list(django, monkeypatch):
    expected = django(SENTENCES)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)
    assert django(SENTENCES) == expected


def test_numba_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert not tiny()[1]._compiled_network()


def test_a_short_command_never_loads_numba_and_the_pipeline_does_without_it():
    code = """
import logging, c2f_hf, transformers
from c2f_hf.cli import main

logging.basicConfig(stream=sys.stdout, format="%(message).33s")
main(["parse", "return a."])
print(transformers.pipeline("semantic-parsing", c2f_hf.checkpoint_path())("return b.")["output"])
"""
    printed = run_python("-c", without("numba") + code)
    assert printed == "return a\nDecoding is slower without Numba:\nreturn b\n"
