"""A toy language with known trees, in which the label is the colour of the subject.

Some nouns occur once, as in any real treebank. Word dropout turns those into the unknown word, and
without them nothing decides its head: the hinge loss has no gradient once its margins are met.
"""

import random
import string

COLOURS, NOUNS, VERBS = ["red", "blue"], ["fox", "hen", "owl", "elk"], ["sees", "likes"]


def sentences(count, seed=0):
    """Words, heads and label."""
    generator = random.Random(seed)

    def noun():
        is_rare = generator.random() < 0.4
        return "".join(generator.sample(string.ascii_lowercase, 5)) if is_rare else pick(NOUNS)

    for _ in range(count):
        colour, pick = generator.choice(COLOURS), generator.choice
        words, heads = ["the", colour, noun(), pick(VERBS)], [3, 3, 4, 0]
        if generator.random() < 0.5:
            words, heads = [*words, "the", noun()], [*heads, 6, 4]
        else:
            words, heads = [*words, noun()], [*heads, 4]
        yield words, heads, colour


def relations(heads):
    return ["det", "amod", "nsubj", "root", *["det"] * (len(heads) - 5), "obj"]


def write_treebank(path, count=48):
    blocks = [
        "".join(
            f"{k}\t{word}\t_\t_\t_\t_\t{head}\t{label}\t_\t_\n"
            for k, (word, head, label) in enumerate(
                zip(words, heads, relations(heads), strict=True), 1
            )
        )
        for words, heads, _ in sentences(count)
    ]
    path.write_text("\n".join(blocks) + "\n", "utf-8")
    return path
