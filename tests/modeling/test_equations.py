"""The loss, worked out again from the weights with plain loops over strings."""

import math

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from c2f_hf.text.spans import STYLES, pack_span
from c2f_hf.text.vocabulary import END, UNKNOWN
from tests.support import PAIRS, tiny

NUMBER_WORDS = {"first": "1"}


def lstm_step(layer, x, h, c):
    z = layer.weight_ih_l0 @ x + layer.bias_ih_l0 + layer.weight_hh_l0 @ h + layer.bias_hh_l0
    i, f, g, o = z.chunk(4)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


def bilstm(layer, inputs):
    def run(lstm, sequence):
        h = c = torch.zeros(lstm.hidden_size)
        for x in sequence:
            h, c = lstm_step(lstm, x, h, c)
            yield h

    leftward = list(run(layer.leftward, inputs[::-1]))[::-1]
    return torch.stack(
        [torch.cat(pair) for pair in zip(run(layer.rightward, inputs), leftward, strict=True)]
    )


def first_state(bridge, e):
    h, c = (bridge.weight @ e.max(0).values + bridge.bias).chunk(2)
    return h.tanh(), c


def context(query, states):
    return (states @ query).softmax(0) @ states


def worked_losses(tokenizer, model, text, target):
    language, (_, sketch_vocabulary, values, _) = tokenizer.target_language, tokenizer.vocabularies
    sketch, gold_values = language.split(target, text)
    row, utterance = tokenizer(text), tokenizer.codec.cut(text)

    def said(i, j, kind):
        span = utterance.span(i, j)
        return NUMBER_WORDS.get(span, span) if kind.is_numeric else span

    encoder = model.utterance_encoder
    x = [
        encoder.embedding.weight[[i, *f]].sum(0)
        for i, f in zip(row["input_ids"], row["feature_ids"], strict=True)
    ]
    e = bilstm(encoder.lstm, x)

    decoder, a = model.sketch_decoder, [sketch_vocabulary.ids[token] for token in sketch] + [END]
    d, c = first_state(decoder.bridge, e)
    u, m, sketch_loss = d[: len(d) // 2], c[: len(c) // 2], 0.0
    for before, token in zip([END, *a], a, strict=False):
        x = decoder.embedding.weight[before]
        if decoder.tracker:
            u, m = lstm_step(decoder.tracker.lstm, x, u, m)
            x = torch.cat([u, context(decoder.tracker.query(u), e)])
        d, c = lstm_step(decoder.lstm, x, d, c)
        p = decoder.output(decoder.combine(torch.cat([d, context(d, e)])).tanh()).softmax(0)
        sketch_loss -= math.log(p[token])

    v = bilstm(model.sketch_encoder.lstm, list(model.sketch_encoder.embedding.weight[a]))
    holes = [
        (k, slot, kind)
        for k, token in enumerate(sketch)
        for slot, kind in enumerate(language.holes(token))
    ]
    decoder, gate, n = model.fill_decoder, model.copy_gate, len(utterance)
    h, c = first_state(decoder.bridge, e)
    previous, previous_words, used_words = decoder.embedding.weight[0], set(), set()
    fill_loss = 0.0
    for (k, slot, kind_name), y in zip(holes, gold_values, strict=True):
        kind = language.kinds[kind_name]
        hole = v[k] + model.sketch_encoder.slot_embedding.weight[slot]
        h, c = lstm_step(decoder.lstm, torch.cat([hole, previous]), h, c)
        contexts = [context(h, e)]
        if model.config.attend_to_sketch:
            contexts.append(context(decoder.sketch_query(h), v))
        o = decoder.combine(torch.cat([h, hole, *contexts])).tanh()
        ho = torch.cat([h, o])

        admitted = [UNKNOWN] + [index for value, index in values.ids.items() if kind.fits(value)]
        p_vocab = dict(zip(admitted, gate.vocabulary(o)[admitted].softmax(0), strict=True))
        ends = {i: [j for j in range(i, n) if kind.fits(said(i, j, kind))] for i in range(n)}
        starts = [i for i in ends if ends[i]]
        history = [
            [i + r in previous_words for r in range(-3, 4)] + [i in used_words] for i in starts
        ]
        scores = e[starts] @ gate.start(ho) + torch.tensor(history).view(
            -1, 8
        ).float() @ gate.history(ho)
        s = dict(zip(starts, scores.softmax(0), strict=True))
        stop = (e @ gate.stop(o)).double().sigmoid()

        matches = [(i, j) for i in starts for j in ends[i] if said(i, j, kind) == y]
        p_copy = 0.0
        for i, j in matches:
            p_end = math.prod(1 - stop[m] for m in ends[i] if m < j) * (
                stop[j] if j < ends[i][-1] else 1
            )
            p_copy += s[i] * p_end * (gate.hole_style(o) + gate.word_style(e[i])).softmax(0)[0]
        if model.config.copy_mode == "oov" and y in values.ids:
            p_copy = 0.0
        g = gate.gate(ho).sigmoid()[0] if starts else 0.0
        fill_loss -= math.log((1 - g) * p_vocab.get(values.ids.get(y), 0.0) + g * p_copy)

        previous_words = {m for i, j in matches for m in range(i, j + 1)}
        used_words |= previous_words
        previous = decoder.embedding.weight[0 if matches else values.ids[y]]
        if matches:
            previous = previous + decoder.read_copy(e[sorted(previous_words)].mean(0))
    return sketch_loss, fill_loss


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize(
    "settings",
    [{}, {"copy_mode": "oov"}, {"attend_to_sketch": True, "track_attention": True}],
    ids=str,
)
@torch.no_grad()
def test_loss_equals_the_equations(language, settings):
    tokenizer, model = tiny(language, **settings)
    utterances, targets = zip(*PAIRS[language], strict=True)
    output = model(**tokenizer(utterances, text_target=targets, padding=True, return_tensors="pt"))

    worked = torch.tensor(
        [worked_losses(tokenizer, model, *pair) for pair in PAIRS[language]]
    ).mean(0)
    assert output.sketch_loss.item() == pytest.approx(worked[0].item(), rel=1e-4)
    assert output.fill_loss.item() == pytest.approx(worked[1].item(), rel=1e-4)
    assert output.loss.item() == pytest.approx(worked.sum().item(), rel=1e-4)


@pytest.mark.parametrize("language", PAIRS)
@pytest.mark.parametrize("text", ["set x to x plus 0 , -4 and 'a b a b' play", "?", "播放 os 夜曲"])
@torch.no_grad()
def test_copy_mixture_sums_to_one(language, text):
    tokenizer, model = tiny(language)
    seen = []
    model.copy_gate.register_forward_hook(lambda _module, _inputs, output: seen.append(output))
    for _, target in PAIRS[language]:
        model(**tokenizer([text], text_target=[target], return_tensors="pt"))

    size, n = model.config.value_vocab_size, len(tokenizer.tokenize(text))
    spans = [
        pack_span(i, j, style)
        for i in range(n)
        for j in range(i, n)
        for style in range(len(STYLES))
    ]
    routes = torch.tensor([[*range(UNKNOWN, size), *(size + span for span in spans)]])
    for distribution in seen:
        values = routes[~torch.isin(routes, distribution.source.aliases[..., 0])]
        total = distribution.log_prob(values.expand(*distribution.gate.shape[:2], -1)).exp().sum(-1)
        torch.testing.assert_close(total, torch.ones_like(total))


@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_loss_is_finite_for_saturated_gates_blank_rows_and_unreachable_targets(bias):
    tokenizer, model = tiny()
    model.copy_gate.gate.bias.data.fill_(bias)
    texts, targets = (
        ["", "call f", "call f", "if not"],
        ["func()", "f(never_said, 99)", "del f", "else:"],
    )
    loss = model.train()(**tokenizer(texts, text_target=targets, return_tensors="pt")).loss
    loss.backward()
    assert 0 < loss < 1e6
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_no_tensor_has_both_a_word_axis_and_a_vocabulary_axis():
    pairs = [(f"item {k}", f"f(name{k})") for k in range(500)]
    tokenizer, model = tiny(pairs=pairs, name_dropout=0.5)
    batch = tokenizer(["word " * 99] * 2, text_target=["f(word, name7)"] * 2, return_tensors="pt")
    sizes = []

    class Sizes(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            result = function(*arguments, **keywords or {})
            sizes.append(result.numel() if torch.is_tensor(result) else 0)
            return result

    with Sizes():
        model.train()(**batch).loss.backward()
    assert 0 < max(sizes) < 100 * model.config.value_vocab_size / 2


def test_hidden_names_are_the_copied_words_wherever_they_occur():
    tokenizer, model = tiny(name_dropout=1.0)
    batch = tokenizer("set total to total plus 12", text_target="total = 0", return_tensors="pt")
    ids, features = model._hide_names(
        batch.input_ids, batch.feature_ids, batch.span_ends, batch.labels
    )
    assert (ids == UNKNOWN).nonzero()[:, 1].tolist() == [1, 3]
    assert (features != batch.feature_ids).any(-1).nonzero()[:, 1].tolist() == [1, 3]
