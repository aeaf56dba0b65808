"""Time a training step and decoding at ten times the usual utterance, target and vocabulary."""

import statistics
import timeit

import torch

from c2f_hf import C2FForSemanticParsing, C2FTokenizer

USUAL = {"words": 15, "holes": 5, "vocabulary": 800}
BATCH = 32


def measure(words: int, holes: int, vocabulary: int) -> tuple[float, float]:
    """Milliseconds for a batch: forward and backward, and filling the same sketches."""
    names = range(vocabulary)
    tokenizer = C2FTokenizer.from_pairs(
        [f"word{k}" for k in names], [f"[name{k}, 0]" for k in names], language="python"
    )
    model = C2FForSemanticParsing.from_tokenizer(tokenizer, track_attention=True)
    text = " ".join(f"word{k}" for k in range(words))
    target = "[" + ", ".join(f"word{k % words}" for k in range(holes)) + "]"
    batch = tokenizer([text] * BATCH, text_target=[target] * BATCH, return_tensors="pt")
    sketch = tokenizer.encode_sketch(" ".join(tokenizer.target_language.split(target).sketch))

    def train() -> None:
        model.train()(**batch).loss.backward()

    def decode() -> None:
        model.eval().generate(**batch, sketch_ids=torch.tensor([sketch] * BATCH))

    times = [statistics.median(timeit.repeat(f, number=1, repeat=5)) for f in (train, decode)]
    return 1_000 * times[0], 1_000 * times[1]


if __name__ == "__main__":
    torch.set_num_threads(1)
    usual = measure(**USUAL)
    print(f"usual: training {usual[0]:.0f} ms, filling {usual[1]:.0f} ms")
    for name, size in USUAL.items():
        training, filling = measure(**USUAL | {name: 10 * size})
        print(f"10× {name}: training {training / usual[0]:.1f}×, filling {filling / usual[1]:.1f}×")
