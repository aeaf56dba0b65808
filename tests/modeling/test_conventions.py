"""The model, tokenizer and pipeline take transformers' usual options, or say why they can't."""

import copy

import pytest
import torch
import transformers
from datasets import Dataset
from transformers import GenerationConfig
from transformers.pipelines.pt_utils import KeyDataset

from c2f_hf import C2FForSemanticParsing, InputError, Parser, explain
from tests.support import PAIRS, half_trained, tiny

TEXTS, TARGETS = map(list, zip(*PAIRS["python"], strict=True))
LONG = "call the function f with arguments a, b, c, d, e, g, h, i, j, k, l and m."


def test_options_that_change_nothing_are_accepted():
    tokenizer, model = half_trained()
    inputs = tokenizer(TEXTS, return_tensors="pt")
    neutral = {"do_sample": False, "use_cache": True, "temperature": 1.0, "pad_token_id": 0}
    assert model.generate(**inputs, **neutral, max_new_tokens=50).equal(model.generate(**inputs))


@pytest.mark.parametrize(
    "option", [{"do_sample": True}, {"repetition_penalty": 2.0}, {"bad_words_ids": [[4]]}]
)
def test_an_option_that_cannot_be_followed_is_refused_with_the_reason(option, tmp_path):
    tokenizer, model = tiny()
    inputs = tokenizer("go", return_tensors="pt")
    for given in (option, {"generation_config": GenerationConfig(**option)}):
        with pytest.raises(InputError, match=f"{min(option)}=.* can't be followed: a parser"):
            model.generate(**inputs, **given)
    with pytest.raises(TypeError, match="num_baems"):
        model.generate(**inputs, num_baems=2)
    model.generation_config.update(**option)
    with pytest.warns(UserWarning, match="can't be followed"):
        transformers.pipeline("semantic-parsing", model=model, tokenizer=tokenizer)("go")


@pytest.mark.parametrize("most", [3, 8, 20])
def test_max_new_tokens_bounds_the_whole_output(most, django, tmp_path):
    tokenizer, model = django.tokenizer, django.model
    inputs = tokenizer([LONG, "return x."], return_tensors="pt")
    assert model.generate(**inputs).size(1) > 20
    ids = model.generate(**inputs, max_new_tokens=most)
    assert ids.size(1) <= most
    assert ids.equal(
        model.generate(**inputs, generation_config=GenerationConfig(max_new_tokens=most))
    )
    result = django(LONG, max_new_tokens=most, fallback=False)
    assert result["output"] == tokenizer.decode(ids[0], source=LONG)


def test_a_stored_max_new_tokens_reaches_the_parser(tmp_path):
    tokenizer, model = half_trained()
    model.generation_config.max_new_tokens = 4
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    results = Parser.from_pretrained(tmp_path)(TEXTS)
    assert max(len(result["sketch"].split()) for result in results) <= 3


def test_forward_takes_the_usual_flags():
    tokenizer, model = tiny()
    batch = tokenizer(TEXTS, TARGETS, return_tensors="pt")
    output = model(**batch, return_dict=True)
    assert list(output) == ["loss", "sketch_loss", "fill_loss"]
    assert model(**batch, return_dict=False) == output.to_tuple()
    more = model(**batch, output_attentions=True, output_hidden_states=True)
    assert more.sketch_attentions[0, 0].sum().item() == pytest.approx(1)
    assert more.encoder_last_hidden_state.shape[:2] == batch["input_ids"].shape


def test_a_replica_of_data_parallel_gives_the_same_loss():
    """As `torch.nn.parallel.replicate` makes one, which takes a GPU."""

    def replicate(module):
        replica = module._replicate_for_data_parallel()
        for name, child in module.named_children():
            setattr(replica, name, replicate(child))
        for name, parameter in module._parameters.items():
            setattr(replica, name, None if parameter is None else parameter * 1)
        return replica

    tokenizer, model = tiny()
    batch, replica = tokenizer(TEXTS, TARGETS, return_tensors="pt"), replicate(model)
    assert not list(replica.parameters())
    assert replica(**batch).loss.item() == pytest.approx(model(**batch).loss.item())


def trainer_for(folder, **arguments):
    tokenizer, model = tiny()
    model.generation_config.max_length = 90
    rows = [dict(tokenizer(*pair)) for pair in PAIRS["python"]]
    arguments = transformers.Seq2SeqTrainingArguments(
        folder, predict_with_generate=True, max_steps=1, use_cpu=True, report_to=[], **arguments
    )
    data = {"train_dataset": rows, "eval_dataset": rows}
    return transformers.Seq2SeqTrainer(
        model, arguments, **data, processing_class=tokenizer, compute_metrics=lambda _: {}
    )


def test_the_trainers_label_smoothing_is_refused_with_the_alternative(tmp_path):
    trainer = trainer_for(tmp_path, label_smoothing_factor=0.1)
    for action in (trainer.train, trainer.evaluate):
        with pytest.raises(InputError, match=r"label_smoothing_factor.*config\.label_smoothing"):
            action()


def test_the_trainers_generation_config_does_not_cut_the_saved_model_short(tmp_path):
    trainer = trainer_for(tmp_path, generation_config=GenerationConfig(num_beams=2))
    trainer.evaluate()
    trainer.save_model()
    saved = C2FForSemanticParsing.from_pretrained(tmp_path).generation_config
    assert (saved.max_length, saved.num_beams) == (90, 2)


def test_truncation_keeps_the_first_words_and_the_end_mark():
    tokenizer, _ = tiny()
    cut = tokenizer("call f with a and b", "f(a)", max_length=5, truncation=True)
    assert cut["input_ids"] == tokenizer("call f with a")["input_ids"]
    assert tokenizer.decode(cut["labels"], source="call f with a and b") == "f(a)"
    assert tokenizer("call f", max_length=8, truncation=True) == tokenizer("call f")
    assert len(tokenizer.encode("call f with a", max_length=3, truncation=True)) == 3


@pytest.mark.parametrize(
    ("options", "length"),
    [
        ({"padding": "max_length", "max_length": 21}, 21),
        ({"padding": True, "pad_to_multiple_of": 16}, 16),
    ],
)
def test_padding_has_the_length_asked_for_and_changes_no_loss(options, length):
    tokenizer, model = tiny()
    rows = [tokenizer(*pair) for pair in PAIRS["python"]]
    batch = tokenizer.pad(rows, return_tensors="pt", **options)
    assert batch["input_ids"].size(1) == batch["span_ends"].size(1) == length
    assert len(tokenizer("go", **options)["attention_mask"]) == length
    torch.testing.assert_close(
        model(**batch).loss, model(**tokenizer.pad(rows, return_tensors="pt")).loss
    )


@pytest.mark.parametrize(
    "option",
    [{"padding_side": "left"}, {"add_special_tokens": False}, {"return_attention_mask": False}],
)
def test_a_tokenizers_option_that_would_break_the_model_is_refused(option):
    with pytest.raises(InputError, match="the model"):
        tiny()[0]("go", padding=True, **option)


def test_decoding_an_utterances_ids_gives_its_words(django):
    tokenizer = django.tokenizer
    for text in ("call the function func", "the", "return"):
        assert tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) == text
    assert tokenizer.decode(tokenizer.encode("call qqq")) == "call <unk> </s>"
    ids = tokenizer(["call the function func", "return value"], return_tensors="pt")["input_ids"]
    assert tokenizer.batch_decode(ids, True) == ["call the function func", "return value"]
    assert tokenizer.decode(tokenizer("do nothing", "pass")["labels"]) == "pass"


def test_the_pipeline_takes_a_key_dataset(django):
    texts = ["call the function func", "return x."]
    assert list(django(KeyDataset(Dataset.from_dict({"text": texts}), "text"))) == django(texts)


def test_explain_follows_the_pipelines_options(django):
    text, parser = "call the function func", copy.copy(django)
    parser._forward_params = {"check": "func()".__ne__, "min_confidence": 0.99, "top_k": 2}
    explanation = explain(parser, text)
    assert explanation.output == parser(text, min_confidence=0)[0]["output"] != "func()"
    assert explanation.abstained and not explain(django, text).abstained
    assert "func()" not in [other["output"] for other in explanation.alternatives]
