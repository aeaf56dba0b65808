import pytest
import torch

from c2f_hf import InputError
from c2f_hf.parser.vocabulary import END
from tests.support import PAIRS, tiny

TEXTS = [
    "call zed with alpha , beta and gamma",
    "go",
    "set naïve to 'two words' or -7 or naïve",
    "播放夜曲 12",
]


def generate(tokenizer, model, texts, **options):
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    return model.generate(**inputs, return_dict_in_generate=True, **options)


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("copy_mode", ["any", "oov"])
def test_decoding_scores_equal_teacher_forced_scores(language, copy_mode):
    tokenizer, model = tiny(language, copy_mode=copy_mode)
    output = generate(tokenizer, model, TEXTS)
    for row, text in enumerate(TEXTS):
        forced = model(
            **tokenizer([text], return_tensors="pt"), labels=output.sequences[row : row + 1]
        )
        assert -forced.sketch_loss.item() == pytest.approx(
            output.sketch_scores[row].item(), abs=1e-4
        )
        assert -forced.fill_loss.item() == pytest.approx(output.fill_scores[row].item(), abs=1e-4)


def test_confidence_is_the_teacher_forced_probability_of_the_output_text(django):
    for text in ["substitute fields for self.fields.", "call the function f with 'a b' and 3"]:
        result = django(text)
        inputs = django.tokenizer(text, text_target=result["output"], return_tensors="pt")
        assert (-django.model(**inputs).loss).exp().item() == pytest.approx(
            result["confidence"], rel=1e-3
        )


@pytest.mark.parametrize("language", PAIRS)
def test_same_results_alone_batched_and_reordered(language):
    tokenizer, model = tiny(language, seed=1)

    def decode(texts):
        output = generate(tokenizer, model, texts)
        return tokenizer.batch_decode(output.sequences, source=texts), output.sequences_scores

    batched, scores = decode(TEXTS)
    assert batched == [decode([text])[0][0] for text in TEXTS] == decode(TEXTS[::-1])[0][::-1]
    torch.testing.assert_close(scores, torch.cat([decode([text])[1] for text in TEXTS]))


def test_each_sketch_token_is_the_likeliest_that_the_language_allows():
    tokenizer, model = tiny("python", seed=2)
    inputs = tokenizer([TEXTS[0]], return_tensors="pt")
    sketch = model.generate(**inputs, return_dict_in_generate=True).sketches[0].tolist()
    utterance = model.encode(inputs.input_ids, inputs.attention_mask, inputs.feature_ids)
    decoder, state = model.sketch_decoder, model.grammar.start
    log_probs = decoder(torch.tensor([[END, *sketch[:-1]]]), utterance, decoder.bridge(utterance))[
        0
    ][0]
    for step, token in enumerate(sketch):
        following = {
            t: model.grammar.advance(state, t, 15 - step) for t in range(log_probs.size(1))
        }
        assert token == max(
            (t for t in following if following[t] is not None), key=log_probs[step].__getitem__
        )
        state = following[token]


def test_a_model_that_wants_to_end_at_once_still_writes_a_token():
    tokenizer, model = tiny()
    model.sketch_decoder.output.bias.data[END] = 1e4
    assert generate(tokenizer, model, [*TEXTS, ""]).sketches[:, -1].tolist() == [END] * 5
    assert all(tokenizer.batch_decode(generate(tokenizer, model, TEXTS).sequences, source=TEXTS))


def test_a_supplied_sketch_is_followed_and_explained():
    tokenizer, model = tiny()
    sketch = "NAME = NAME ( STRING , NUMBER )"
    output = generate(
        tokenizer, model, TEXTS[2:3], sketch_ids=torch.tensor([tokenizer.encode_sketch(sketch)])
    )
    assert tokenizer.decode_parts(output.sequences[0], TEXTS[2]).sketch == sketch.split()
    assert output.gates.shape == (1, 4)
    assert ((output.gates > 0) & (output.gates < 1)).all()
    torch.testing.assert_close(output.sketch_attentions.sum(-1), torch.ones(1, 9))
    words = tokenizer.tokenize(TEXTS[2])
    assert {words[k] for k in output.fill_attentions[0, 3].nonzero()} == {"7"}


def test_generate_is_deterministic_in_training_mode_and_leaves_the_mode_alone():
    tokenizer, model = tiny(dropout=0.9)
    expected = generate(tokenizer, model, TEXTS).sequences
    assert torch.equal(generate(tokenizer, model.train(), TEXTS).sequences, expected)
    assert model.training


def test_unsupported_options_are_refused_not_ignored():
    tokenizer, model = tiny()
    with pytest.raises(InputError, match="num_beams"):
        generate(tokenizer, model, TEXTS, num_beams=5)
    with pytest.raises(TypeError, match="do_sample"):
        generate(tokenizer, model, TEXTS, do_sample=True)
