import itertools
import math

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from c2f_hf import InputError
from c2f_hf.search.beam_search import Hypothesis, is_unbeatable
from c2f_hf.search.decoding import TwoStageDecoder
from c2f_hf.text.spans import STYLES, pack_span
from c2f_hf.text.vocabulary import END, UNKNOWN
from c2f_hf.text.words import Utterance
from tests.support import PAIRS, TEXTS, generate, tiny

VARIANTS = [
    {},
    {"copy_mode": "oov"},
    {"copy_mode": "none"},
    {"track_attention": True},
    {"attend_to_sketch": True},
    {"read_whole_sketch": False},
    {"one_stage": True},
]


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@torch.no_grad()
def test_decoding_scores_equal_teacher_forced_scores(language, settings):
    tokenizer, model = tiny(language, **settings)
    output = generate(tokenizer, model, TEXTS, num_beams=3, num_return_sequences=2)
    for row, ids in enumerate(output.sequences):
        forced = model(**tokenizer([TEXTS[row // 2]], return_tensors="pt"), labels=ids[None])
        assert -forced.sketch_loss.item() == pytest.approx(
            output.sketch_scores[row].item(), abs=1e-4
        )
        assert -forced.fill_loss.item() == pytest.approx(output.fill_scores[row].item(), abs=1e-4)


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("num_beams", [1, 4])
def test_same_results_alone_batched_and_reordered(language, num_beams):
    tokenizer, model = tiny(language, seed=1, track_attention=True)

    def decode(texts):
        output = generate(tokenizer, model, texts, num_beams=num_beams)
        return tokenizer.batch_decode(output.sequences, source=texts), output.sequences_scores

    batched, scores = decode(TEXTS)
    assert batched == [decode([text])[0][0] for text in TEXTS] == decode(TEXTS[::-1])[0][::-1]
    torch.testing.assert_close(scores, torch.cat([decode([text])[1] for text in TEXTS]))


def every_output(tokenizer, model, text, longest):
    """Each balanced sketch with each fill, best first, scored by teacher forcing."""
    language, (_, sketches, values, _) = tokenizer.target_language, tokenizer.vocabularies
    inputs, utterance = tokenizer([text], return_tensors="pt"), Utterance(text)
    spans = [
        (len(values) + pack_span(i, j, style), utterance.span(i, j))
        for i, j in itertools.combinations_with_replacement(range(len(utterance)), 2)
        for style in range(len(STYLES))
    ]
    aliases = {other for other, _ in inputs.aliases[0].tolist()}
    routes = [
        pair
        for pair in [*((i, v) for v, i in values.ids.items()), *spans]
        if pair[0] not in aliases
    ]
    rows = []
    for length in range(1, longest + 1):
        for sketch in itertools.product(sketches.entries, repeat=length):
            try:
                language.check_sketch(sketch)
            except InputError:
                continue
            kinds = [language.kinds[kind] for kind in language.sketch_holes(sketch)]
            fills = [[len(sketches) + r for r, value in routes if k.fits(value)] for k in kinds]
            ids = [*map(sketches.ids.get, sketch), END]
            rows += [torch.tensor([*ids, *fill]) for fill in itertools.product(*fills)]
    labels = pad_sequence(rows, batch_first=True)
    forced = model.stages.score(model.read(**inputs).select([0] * len(rows)), labels)
    scores, order = (forced.sketch_scores + forced.fill_scores).sort(descending=True)
    return labels[order], scores


@pytest.mark.parametrize("one_stage", [False, True])
@pytest.mark.parametrize("seed", range(2))
@torch.no_grad()
def test_a_wide_beam_equals_exhaustive_search(seed, one_stage):
    pairs = [("call f", "f()"), ("say a b", "print('a b')"), ("nothing", "g")]
    tokenizer, model = tiny("python", seed, pairs=pairs, one_stage=one_stage)
    model.generation_config.max_length = 4
    text = "g Foo g"
    labels, scores = every_output(tokenizer, model, text, longest=3)
    wide = generate(tokenizer, model, [text], num_beams=150, num_return_sequences=20)
    torch.testing.assert_close(wide.sequences_scores, scores[:20])
    assert torch.equal(wide.sequences, labels[:20, : wide.sequences.size(1)])
    best = generate(tokenizer, model, [text], num_beams=150)  # which stops as early as it can
    torch.testing.assert_close(best.sequences_scores, scores[:1])


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("max_length", [4, 16, 150])
def test_greedy_decoding_equals_a_search_with_one_beam(language, max_length, monkeypatch):
    """With random weights the grammar has to put many tokens right."""
    tokenizer, model = tiny(language, seed=3, track_attention=True)
    greedy = generate(tokenizer, model, TEXTS, max_length=max_length)
    monkeypatch.delattr(TwoStageDecoder, "greedy")
    searched = generate(tokenizer, model, TEXTS, max_length=max_length)
    torch.testing.assert_close(dict(greedy), dict(searched))


def test_beams_never_lose_to_greedy_and_sometimes_win():
    gains = []
    for language in PAIRS:
        greedy, beams = (generate(*tiny(language), TEXTS, num_beams=k) for k in (1, 5))
        gains += (beams.sequences_scores - greedy.sequences_scores).tolist()
    assert min(gains) >= 0 < max(gains)


@torch.no_grad()
def test_one_beam_takes_the_likeliest_token_that_the_language_allows():
    tokenizer, model = tiny("python", seed=2)
    inputs = tokenizer([TEXTS[0]], return_tensors="pt")
    sketch = generate(tokenizer, model, TEXTS[:1], num_beams=1).sketches[0].tolist()
    utterance, decoder = model.read(**inputs).encoded, model.sketch_decoder
    (log_probs,), _, _ = decoder(
        torch.tensor([[END, *sketch[:-1]]]), utterance, decoder.start(utterance)
    )
    state, tokens = model.grammar.start, range(log_probs.size(1))
    for step, token in enumerate(sketch):
        following = dict(model.grammar.allowed(state, tokens, 16 - step))
        assert token == max(following, key=log_probs[step].__getitem__)
        state = following[token]


@pytest.mark.parametrize(
    ("chances", "expected"),
    [
        ((0.6, 0.9), True),  # 0.54 against rivals of at most 0.4 and 0.06
        ((0.6, 0.6), False),  # 0.36 against 0.4
        ((0.9, 0.51), True),  # 0.459 against 0.1 and 0.441
        ((0.9, 0.49), False),  # 0.441 against 0.459
    ],
)
def test_an_output_is_unbeatable_if_it_outweighs_each_turn_not_taken(chances, expected):
    log_probs = tuple(map(math.log, chances))
    assert is_unbeatable(Hypothesis(sum(log_probs), 0, 0, (), log_probs, None)) == expected


def test_the_grammar_accepts_the_balanced_sketches_that_end_within_the_limit():
    grammar = tiny()[1].grammar
    name, opening, closing = map(grammar.vocabulary.ids.get, ("NAME", "(", ")"))
    accepted = {
        ids
        for length in range(1, 6)
        for ids in itertools.product((name, opening, closing, END, UNKNOWN), repeat=length)
        if grammar.longest_allowed(grammar.start, ids, room=4) == (length, None)
    }
    sketches = ["n", "nn", "()", "nnn", "n()", "(n)", "()n"]
    ids = {"n": name, "(": opening, ")": closing}
    assert accepted == {(*map(ids.get, sketch), END) for sketch in sketches}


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
    assert {words[k] for k in output.fill_attentions[0, 3].nonzero()} == {"two", "7"}


@pytest.mark.parametrize("one_stage", [False, True])
def test_a_supplied_sketch_may_be_longer_than_any_that_is_decoded(one_stage):
    tokenizer, model = tiny(one_stage=one_stage)
    sketch = ("NAME ( " + "NAME , " * 12 + ")").split()
    ids = torch.tensor([tokenizer.encode_sketch(" ".join(sketch))])
    output = generate(tokenizer, model, TEXTS[:1], sketch_ids=ids)
    assert tokenizer.decode_parts(output.sequences[0], TEXTS[0]).sketch == sketch


def test_generate_is_deterministic_in_training_mode_and_leaves_the_mode_alone():
    tokenizer, model = tiny(dropout=0.9)
    expected = generate(tokenizer, model, TEXTS).sequences
    assert torch.equal(generate(tokenizer, model.train(), TEXTS).sequences, expected)
    assert model.training


def test_unsupported_arguments_are_refused_not_ignored():
    tokenizer, model = tiny()
    with pytest.raises(InputError, match="num_beams"):
        generate(tokenizer, model, TEXTS, num_beams=0)
    with pytest.raises(InputError, match="no rows"):
        model.generate(**{k: v[:0] for k, v in tokenizer("go", return_tensors="pt").items()})
    with pytest.raises(TypeError, match="do_sample"):
        generate(tokenizer, model, TEXTS, do_sample=True)


def test_a_decoder_that_never_ends_is_stopped_by_the_utterances_length():
    tokenizer, model = tiny(tokens_per_word=2.0)
    model.sketch_decoder.output.bias.data[END] = -1e4
    model.generation_config.max_length = 40
    for options, lengths in [({}, [40, 34]), ({"max_length": 50}, [50, 50])]:
        sketches = generate(tokenizer, model, TEXTS[:2], **options).sketches
        assert (sketches > 0).sum(1).tolist() == lengths
