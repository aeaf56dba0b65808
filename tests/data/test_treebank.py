import pytest

from c2f_hf import InputError
from c2f_hf.corpora.named import get_corpus
from c2f_hf.readers.treebank import read_treebank, trees


def conllu(*rows):
    return "".join(f"{n}\t{word}\t_\t_\t_\t_\t{head}\tdep\t_\t_\n" for n, word, head in rows)


TEXT = (
    "# text = Zoë won't\n"
    + conllu((1, "Zoë", 2), ("2-3", "won't", "_"), (2, "wo", 0), (3, "n't", 2), (3.1, "go", "_"))
    + "\n"
    + conllu((1, "#", 2), (2, "10  000", 0), (3, "_", 2))
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", " \n"])
def test_multiword_tokens_and_empty_nodes_are_not_nodes(encoding, ending, tmp_path):
    (path := tmp_path / "a.conllu").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert trees(read_treebank(path)) == [
        (["Zoë", "wo", "n't"], [2, 0, 2]),
        (["#", "10  000", "_"], [2, 0, 2]),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu((1, "a", 0), (2, "b", 0)), "line 12: it has 2 roots"),
        (conllu((1, "a", 0), (2, "b", 3), (3, "c", 2)), "line 12: its heads form a cycle"),
        (conllu((1, "a", 0), (2, "b", 5)), "word 2 has no head"),
        (conllu((1, "a", "_")), "word 1 has no head"),
        (conllu((1, "a", "x")), "the sentence at line 12"),
        (conllu((1, "a", 0), (1, "b", 0)), "not numbered"),
        ("1 a _ _ _ _ 0 root _ _\n", "line 12 is not 10 columns"),
    ],
)
def test_a_broken_sentence_is_named_by_its_line(text, message, tmp_path):
    (path := tmp_path / "a.conllu").write_text(TEXT + "\n" + text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_treebank(path)


def test_the_named_corpora_have_their_published_sizes(data_dir):
    treebank = trees(get_corpus("ewt").load("test"))
    assert (len(treebank), sum(len(words) for words, _ in treebank)) == (2_077, 25_094)
    labelled = get_corpus("sst2").load("dev")
    assert (len(labelled), set(labelled.targets)) == (872, {"0", "1"})
