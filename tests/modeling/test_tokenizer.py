import pytest

from c2f_hf import C2FTokenizer, InputError
from tests.support import PAIRS, tiny


@pytest.mark.parametrize(
    ("language", "text", "target"),
    [
        ("python", "call größe_2 on 变量名", "größe_2(变量名)"),
        ("python", "set नमस्ते to self.Ünï.", "नमस्ते = Ünï"),
        ("python", "set x to 0x1F plus 2.50e-3.", "x = 0x1F + 2.50e-3"),
        ("python", "print ', ' now", "print(', ')"),
        ("python", "print '   '", "print('   ')"),
        ("python", 'print " {a}:  [b] 🙂 <pad>"', "print(' {a}:  [b] 🙂 <pad>')"),
        ("python", "print “it's here”", 'print("it\'s here")'),
        ("python", r"print 'C:\new'", r"print('C:\\new')"),
        ("python", r"print 'one\ntwo'", r"print('one\ntwo')"),
        (
            "sql",
            "books by flann  o'brien",
            "SELECT title FROM book WHERE author = 'flann  o''brien'",
        ),
        ("sql", "books by zadie smith", "SELECT title FROM book WHERE author = 'Zadie Smith'"),
        ("json", "来一首稻香吧", '{"song": "稻香"}'),
        ("json", "เล่นเพลงลอยกระทง", '{"song": "ลอยกระทง"}'),
        ("json", "make it -12 degrees", '{"degrees": -12}'),
        ("json", "play LOUD Music", '{"song": "loud music"}'),
        ("generic", "wake me at 11:45", "alarm(at=11:45)"),
    ],
)
def test_unseen_values_are_copied_with_their_spelling(language, text, target):
    tokenizer, _ = tiny(language)
    assert tokenizer.decode(tokenizer(text, text_target=target)["labels"], source=text) == target


def test_vocabularies_hold_training_data_only_and_no_copyable_value():
    tokenizer, _ = tiny()
    before = tokenizer.get_vocab()
    tokenizer("call brand_new", text_target="brand_new(other_new)")
    assert tokenizer.get_vocab() == before
    assert set(tokenizer.vocabularies.values.entries) == {"x", "0", "", "os", "path"}


def test_padding_and_unpadded_forms_agree():
    tokenizer, _ = tiny()
    texts, targets = zip(*PAIRS["python"], strict=True)
    padded = tokenizer(texts, text_target=targets, padding=True, return_tensors="pt")
    rows = [tokenizer(*pair) for pair in PAIRS["python"]]
    for other in (tokenizer.pad(rows), tokenizer.pad(tokenizer(texts, targets))):
        assert dict(other) == {name: tensor.tolist() for name, tensor in padded.items()}
    ignored = padded["labels"].masked_fill(padded["labels"] == 0, -100)
    assert tokenizer.batch_decode(ignored, source=texts) == list(targets)


def test_a_copy_cannot_be_decoded_without_its_source():
    tokenizer, _ = tiny()
    with pytest.raises(InputError, match="source"):
        tokenizer.decode(tokenizer("call f", text_target="f()")["labels"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("a " * 2049, "limit is 2,048"), ("a" * 20_001, "limit of 20,000"), (None, "string")],
)
def test_an_utterance_past_a_limit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        tiny()[0]([text])


@pytest.mark.parametrize("language", PAIRS)
def test_a_saved_tokenizer_encodes_alike(language, tmp_path):
    tokenizer, _ = tiny(language)
    tokenizer.save_pretrained(tmp_path)
    loaded = C2FTokenizer.from_pretrained(tmp_path)
    assert all(loaded(*pair) == tokenizer(*pair) for pair in PAIRS[language])
