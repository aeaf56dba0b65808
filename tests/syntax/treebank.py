"""A toy language with known trees, in which the label is the colour of the subject."""

import random

COLOURS, NOUNS, VERBS = ["red", "blue"], ["fox", "hen", "owl", "elk"], ["sees", "likes"]


def sentences(count, seed=0):
    """Words, heads and label."""
    generator = random.Random(seed)
    for _ in range(count):
        colour, pick = generator.choice(COLOURS), generator.choice
        words, heads = ["the", colour, pick(NOUNS), pick(VERBS)], [3, 3, 4, 0]
        if generator.random() < 0.5:
            words, heads = [*words, "the", pick(NOUNS)], [*heads, 6, 4]
        else:
            words, heads = [*words, pick(NOUNS)], [*heads, 4]
        yield words, heads, colour


def write_treebank(path, count=48):
    blocks = [
        "".join(
            f"{k}\t{word}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n"
            for k, (word, head) in enumerate(zip(words, heads, strict=True), 1)
        )
        for words, heads, _ in sentences(count)
    ]
    path.write_text("\n".join(blocks) + "\n", "utf-8")
    return path
