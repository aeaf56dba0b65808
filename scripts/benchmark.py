"""Time the shipped parser beside T5 on Django: text in, text out, in one run.

The peers are timed, not fine-tuned: each is made to emit as many pieces as the target has.
"""

import argparse
import functools
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ctranslate2
import numpy as np
import torch
import transformers

from c2f_hf import Parser, checkpoint_path
from c2f_hf.corpora.named import get_corpus
from c2f_hf.training.batches import plan_epoch
from c2f_hf.training.run import describe_cpu

T5 = "google-t5/t5-small"
BATCH = 64
ROUNDS = 3
TURN = 20  # utterances that one system parses singly before the next has its turn
OURS = "ours"

Pair = tuple[str, str]
System = Callable[[Sequence[Pair]], object]


def timed(function: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def peers(folder: str, threads: int) -> dict[str, System]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(T5)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(T5).eval()
    ctranslate2.converters.TransformersConverter(T5).convert(
        folder, quantization="int8", force=True
    )
    translator = ctranslate2.Translator(folder, compute_type="int8", intra_threads=threads)
    pieces = functools.cache(lambda target: len(tokenizer(target).input_ids))

    def batches(pairs: Sequence[Pair]) -> Iterator[tuple[list[str], int]]:
        """Rows of like target length, which favours the peers, and their mean length."""
        ordered = sorted(pairs, key=lambda pair: pieces(pair[1]))
        for start in range(0, len(ordered), BATCH):
            texts, targets = zip(*ordered[start : start + BATCH], strict=True)
            yield list(texts), round(statistics.mean(map(pieces, targets)))

    def in_transformers(pairs: Sequence[Pair]) -> None:
        for texts, length in batches(pairs):
            inputs = tokenizer(texts, padding=True, return_tensors="pt")
            ids = model.generate(**inputs, min_new_tokens=length, max_new_tokens=length)
            tokenizer.batch_decode(ids, skip_special_tokens=True)

    def in_ctranslate2(pairs: Sequence[Pair]) -> None:
        for texts, length in batches(pairs):
            tokens = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(texts).input_ids]
            limits = {"min_decoding_length": length, "max_decoding_length": length}
            for result in translator.translate_batch(tokens, beam_size=1, **limits):
                tokenizer.convert_tokens_to_string(result.hypotheses[0])

    return {"t5-small": in_transformers, "CTranslate2 int8": in_ctranslate2}


def training_rates(pairs: list[Pair], steps: int) -> dict[str, list[float]]:
    """Examples a second, in batches of like length: forward, backward and AdamW."""
    parser = transformers.pipeline("semantic-parsing", model=checkpoint_path(), device="cpu")
    t5, t5_tokenizer = (
        auto.from_pretrained(T5)
        for auto in (transformers.AutoModelForSeq2SeqLM, transformers.AutoTokenizer)
    )
    lengths = np.array([(len(text), len(target)) for text, target in pairs])
    plan = plan_epoch(lengths, BATCH, seed=0, epoch=0)[:steps]
    rates = {}
    systems = {OURS: (parser.model, parser.tokenizer), "t5-small": (t5, t5_tokenizer)}
    for name, (model, tokenizer) in systems.items():
        optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True)
        seconds = []
        for rows in [plan[0], *plan]:
            texts, targets = map(list, zip(*(pairs[row] for row in rows), strict=True))
            batch = tokenizer(texts, text_target=targets, padding=True, return_tensors="pt")
            start = time.perf_counter()
            model(**batch).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            seconds.append(time.perf_counter() - start)
        rates[name] = [sum(map(len, plan)) / sum(seconds[1:])]
    return rates


def rate(system: System, pairs: list[Pair]) -> float:
    """Utterances a second, over as many passes as fill ten seconds."""
    passes: list[float] = []
    while sum(passes) < 10:
        passes.append(timed(system, pairs))
    return len(pairs) / statistics.mean(passes)


def report(measure: str, figures: dict[str, list[float]], *, lower_is_better: bool) -> None:
    """A table row for each system: median, quartiles, and how many times better ours is."""
    ours = np.median(figures[OURS])
    for name, values in figures.items():
        low, median, high = np.percentile(values, [25, 50, 75])
        ratio = median / ours if lower_is_better else ours / median
        spread = f"{low:.4g}–{high:.4g}" if len(values) > 1 else ""
        cells = [measure, name, f"{median:.4g}", spread, f"{ratio:.3g}×"]
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=300, help="utterances timed one by one")
    arguments.add_argument("--batched-rows", type=int, help="and in each round (default: all)")
    arguments.add_argument("--steps", type=int, default=5, help="training steps")
    args = arguments.parse_args()
    transformers.logging.set_verbosity_error()

    test, train = (get_corpus("django").load(split) for split in ("test", "train"))
    pairs = list(zip(test.utterances, test.targets, strict=True))
    random.Random(0).shuffle(pairs)
    single, many = pairs[: args.rows], pairs[: args.batched_rows]
    parser, threads = Parser.from_pretrained("django"), torch.get_num_threads()

    def ours(**settings: Any) -> System:
        return lambda rows: parser([text for text, _ in rows], **settings)

    with tempfile.TemporaryDirectory() as folder:
        systems = {
            OURS: ours(),
            "ours, five beams": ours(num_beams=5),
            **peers(folder, threads),
        }
    print(describe_cpu(), end="\n\n")
    print("| Measure | System | Median | Quartiles | Ours is better by |")
    print("|---" * 5 + "|")

    def in_turn() -> Iterator[tuple[str, System]]:
        """Systems take turns, so that a slow spell falls on them all."""
        for name, system in systems.items():
            time.sleep(0.5)  # until the last one's threads have stopped spinning
            system(pairs[-1:])
            yield name, system

    latencies: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(single), TURN):
        for name, system in in_turn():
            latencies[name] += [1_000 * timed(system, [p]) for p in single[start : start + TURN]]
    report("One utterance, ms", latencies, lower_is_better=True)

    rates: dict[str, list[float]] = {name: [] for name in systems}
    for _ in range(ROUNDS):
        for name, system in in_turn():
            rates[name].append(rate(system, many))
    report("Batched, utterances/s", rates, lower_is_better=False)
    examples = list(zip(train.utterances, train.targets, strict=True))
    report("Training, examples/s", training_rates(examples, args.steps), lower_is_better=False)


if __name__ == "__main__":
    main()
