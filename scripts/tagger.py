"""The usual alternative to a parser: an encoder fine-tuned to classify a request and tag its words,
as in JointBERT (Chen, Zhuo & Wang, 2019). It can't nest calls, or give a value that isn't said."""

import json
import math
import random
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from c2f_hf.training.start.encoder import ENGLISH, REVISIONS

_BATCH, _LEAST_STEPS, _LEAST_EPOCHS = 16, 800, 3
_ENCODER_RATE, _HEAD_RATE = 1e-4, 3e-3
_IGNORED = -100


class Tagger(nn.Module):
    def __init__(self, texts: Sequence[str], targets: Sequence[str], seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.tokenizer = AutoTokenizer.from_pretrained(ENGLISH, revision=REVISIONS[ENGLISH])
        self.encoder = AutoModel.from_pretrained(ENGLISH, revision=REVISIONS[ENGLISH])
        calls = [json.loads(target) for target in targets]
        self.names = sorted({call["name"] for call in calls})
        keys = sorted({key for call in calls for key in call["arguments"]})
        self.tags = [("O", ""), *((place, key) for key in keys for place in "BI")]
        width = self.encoder.config.hidden_size
        self.heads = nn.ModuleList(nn.Linear(width, len(own)) for own in (self.names, self.tags))
        self.dropout = nn.Dropout(0.1)
        self._fit(list(zip(texts, calls, strict=True)), random.Random(seed))

    def forward(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, list[list[list[int]]]]:
        """The logits of the name and of each piece's tag, and each piece's characters."""
        inputs = self.tokenizer(
            texts, padding=True, return_offsets_mapping=True, return_tensors="pt"
        )
        offsets, mask = inputs.pop("offset_mapping").tolist(), inputs["attention_mask"][..., None]
        states = self.dropout(self.encoder(**inputs)[0])
        return self.heads[0]((states * mask).sum(1) / mask.sum(1)), self.heads[1](states), offsets

    def _fit(self, rows: list[tuple[str, Any]], generator: random.Random) -> None:
        per_epoch = math.ceil(len(rows) / _BATCH)
        epochs = max(_LEAST_EPOCHS, min(_LEAST_STEPS // per_epoch, 60))
        groups = [(self.encoder, _ENCODER_RATE), (self.heads, _HEAD_RATE)]
        optimizer = torch.optim.AdamW(
            [{"params": m.parameters(), "lr": lr} for m, lr in groups], fused=True
        )
        schedule = get_linear_schedule_with_warmup(
            optimizer, epochs * per_epoch // 10, epochs * per_epoch
        )
        self.train()
        for _ in range(epochs):
            generator.shuffle(rows)
            for start in range(0, len(rows), _BATCH):
                batch = rows[start : start + _BATCH]
                names, tags, offsets = self([text for text, _ in batch])
                wanted = [self._tags_of(*row, own) for row, own in zip(batch, offsets, strict=True)]
                called = [self.names.index(call["name"]) for _, call in batch]
                loss = nn.functional.cross_entropy(names, torch.tensor(called))
                (loss + nn.functional.cross_entropy(tags.mT, torch.tensor(wanted))).backward()
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        self.eval()

    def _tags_of(self, text: str, call: Any, offsets: list[list[int]]) -> list[int]:
        tags = [0 if end else _IGNORED for _, end in offsets]
        ends = {end: k for k, (_, end) in enumerate(offsets) if end}
        for key, given in call["arguments"].items():
            for value in given if isinstance(given, list) else [given]:
                for first, (start, _) in enumerate(offsets):
                    is_said = isinstance(value, str) and text.startswith(value, start)
                    if is_said and not tags[first] and (last := ends.get(start + len(value))):
                        begins = self.tags.index(("B", key))
                        tags[first : last + 1] = [begins] + [begins + 1] * (last - first)
                        break
        return tags

    @torch.no_grad()
    def parse(self, texts: Sequence[str]) -> list[str]:
        names, tags, offsets = self(texts)
        rows = zip(texts, names.argmax(-1).tolist(), tags.argmax(-1).tolist(), offsets, strict=True)
        return [
            json.dumps({"name": self.names[name], "arguments": self._arguments(text, own, places)})
            for text, name, own, places in rows
        ]

    def _arguments(self, text: str, tags: list[int], offsets: list[list[int]]) -> dict[str, Any]:
        """A word takes the tag of its first piece."""
        pieces, count, tag = [], 0, ("O", "")
        for index, (start, end) in zip(tags, offsets, strict=True):
            if end and not (start and text[start - 1 : start + 1].isalnum()):
                tag = self.tags[index]
                count += tag[0] == "B"
            pieces += [((tag[1], count), start, end)] * bool(end)
        found: dict[str, list[str]] = {}
        for (key, _), group in groupby(pieces, key=lambda piece: piece[0]):
            if key:
                run = list(group)
                found.setdefault(key, []).append(text[run[0][1] : run[-1][2]])
        return {key: values[0] if len(values) == 1 else values for key, values in found.items()}
