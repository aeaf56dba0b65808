"""Small corpora, tiny models and subprocesses for the tests. The pairs are model-labelled."""

import copy
import csv
import functools
import os
import re
import shlex
import string
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from c2f_hf import C2FForSemanticParsing, C2FTokenizer, Parser
from c2f_hf.modeling.torch_network import TorchNetwork

ROOT = Path(__file__).parent.parent

MARKUP = "</td><script>alert(1)</script><img src=x onerror=alert(2)><b>{{7*7}} ${7*7}</b>"

PAIRS = {
    "python": [
        ("call the function func", "func()"),
        ("set total to total plus 12", "total = total + 12"),
        ("print 'good morning' with sep", "print('good morning', sep=os.sep)"),
        ("if ready, return the first of items", "if ready:\n    return items[0]"),
        ("if not", "else:"),
        ("join x and x", "os.path.join(x, x)"),
    ],
    "lambda": [
        ("towns in r0", "( lambda $0 e ( and ( town $0 ) ( in $0 r0 ) ) )"),
        ("the tallest tower", "( argmax $0 ( tower $0 ) ( height $0 ) )"),
        ("towns above 900", "( lambda $0 e ( > ( size $0 ) 900 ) )"),
        ("find old mill", '( named "old mill" )'),
    ],
    "sql": [
        ("books by Ada Byron", "SELECT title FROM book WHERE author = 'Ada Byron'"),
        ("how many books", "SELECT COUNT(*) FROM book"),
        ("titles containing sea", "SELECT b.title FROM book AS b WHERE b.title LIKE '%sea%'"),
        (
            "top 3 by pages",
            "SELECT title FROM book WHERE id IN (SELECT id FROM loan) ORDER BY pages LIMIT 3",
        ),
    ],
    "json": [
        ("play Blue in Green", '{"name": "play", "args": {"song": "Blue in Green"}}'),
        ("set heat to -4.5", '{"name": "heat", "args": {"degrees": -4.5, "eco mode": true}}'),
        ("buy tea and jam", '{"name": "buy", "args": {"items": ["tea", "jam"]}}'),
        ("播放夜曲", '{"name": "play", "args": {"song": "夜曲"}}'),
    ],
    "generic": [
        ("wake me at 7:30", "alarm(at=7:30)"),
        ("dim the guest room to 40", "light(room='guest room', level=40)"),
        ("dim the hall to 5", "light(room='hall', level=5)"),
        ("wake me at 9 and 11", "alarm(at=[9, 11])"),
    ],
}

TEXTS = [
    "call zed with alpha , beta and gamma",
    "go",
    "set naïve to 'two words' or -7 or naïve",
    "播放夜曲 12",
]

SENTENCES = [f"if x{k} is smaller than {k}, " + "call f. " * (k % 4) for k in range(150)]


def tiny(language="python", seed=0, pairs=None, **settings):
    """A tokenizer and a model with random weights, large enough to give uneven distributions."""
    utterances, targets = zip(*pairs or PAIRS[language], strict=True)
    copy_mode = settings.get("copy_mode", "any")
    tokenizer = C2FTokenizer.from_pairs(
        utterances, targets, language=language, copy_mode=copy_mode, keep_private=True
    )
    torch.manual_seed(seed)
    model = C2FForSemanticParsing.from_tokenizer(
        tokenizer, embedding_size=6, hidden_size=8, **settings
    )
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.normal_(std=0.5)
    model.generation_config.max_length = 16
    return tokenizer, model.eval()


def take_steps(tokenizer, model, steps=1):
    texts, targets = map(list, zip(*PAIRS[model.config.language], strict=True))
    batch = tokenizer(texts, targets, padding=True, return_tensors="pt")
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.05, fused=True)
    for _ in range(steps):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def half_trained(language="python", seed=0, **settings):
    """With random weights, few sketches would have holes and fewer would end by themselves."""
    given = sorted((name, value) for name, value in settings.items() if value is not False)
    return copy.deepcopy(_half_trained(language, seed, *given))


@functools.cache
def _half_trained(language, seed, *settings):
    tokenizer, model = tiny(language, seed, dropout=0.0, word_dropout=0.0, **dict(settings))
    take_steps(tokenizer, model, steps=30)
    model.generation_config.max_length = 30
    return tokenizer, model


def on_torch(tokenizer, model):
    """A `Parser` that runs the model's own layers."""
    return Parser(tokenizer.codec, model.grammar, TorchNetwork(model), model.search_settings)


def nearly(results, rel=1e-4):
    """Equal to results that differ from these only by the rounding of a confidence."""
    return [r | {"confidence": pytest.approx(r["confidence"], rel=rel, abs=0)} for r in results]


def generate(tokenizer, model, texts, **options):
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    return model.generate(**inputs, return_dict_in_generate=True, **options)


def save_tiny_bert(folder, model_type="bert"):
    """An encoder of random weights, in place of one from the Hub."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "call", "the"]
    pieces += [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    transformers.BertTokenizer({p: k for k, p in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 20}
    sizes |= {"num_hidden_layers": 3, "num_attention_heads": 2, "initializer_range": 0.5}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=len(pieces), pad_token_id=0, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def write_pairs(path, pairs):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("utterance", "target"), *pairs])
    return path


def run_python(*arguments, env=None, **options):
    """Run Python to its successful end, and return what it printed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert done.returncode == 0, done.stderr or done.stdout
    return done.stdout


def without(*packages):
    """Code that makes packages unimportable, as on a machine that doesn't have them."""
    return f"import sys; sys.modules.update(dict.fromkeys({packages!r}))\n"


def shown_commands(block):
    """The `c2f` commands of a block of the manual: each one's arguments, and a pattern for what it
    is shown to print, in which "..." is anything. One with nothing shown may print anything."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command.removeprefix("scripts/run "))
        if program == "c2f":
            assert shown or arguments[0] not in ("parse", "explain", "evaluate"), command
            parts = map(re.escape, (shown or "...").replace("...\n", "...").split("..."))
            yield arguments, re.compile(".*".join(parts), re.DOTALL)


def run_c2f(*arguments, env):
    """In a process of its own; what it prints to either stream."""
    code = "import sys, c2f_hf.cli; sys.stderr = sys.stdout; sys.exit(c2f_hf.cli.main())"
    return run_python("-c", code, *arguments, env=env)


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
