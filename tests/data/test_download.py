import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from c2f_hf import InputError
from c2f_hf.corpora import download
from c2f_hf.corpora.named import get_corpus

CONTENT = b"call f\tf()\n"


@pytest.fixture
def replies(monkeypatch, tmp_path):
    """What a loopback server, standing in for geo/train.tsv's URL, has still to answer."""
    waiting = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = waiting.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    source = {
        "url": f"http://127.0.0.1:{server.server_port}/f",
        "sha256": hashlib.sha256(CONTENT).hexdigest(),
    }
    monkeypatch.setattr(download, "SOURCES", {"geo/train.tsv": source})
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    monkeypatch.setattr(download.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(download, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.delenv("C2F_DATA_DIR", raising=False)
    yield waiting
    server.shutdown()
    server.server_close()


def test_a_download_is_retried_and_then_cached(replies, monkeypatch):
    replies += [(503, b""), (200, CONTENT[:4]), (200, CONTENT)]
    assert get_corpus("geo").load("train").targets == ["f()"]
    assert not replies
    monkeypatch.setattr(download.constants, "HF_HUB_OFFLINE", True)
    assert download.corpus_file("geo/train.tsv").read_bytes() == CONTENT


def test_a_damaged_cache_is_replaced(replies, tmp_path):
    (tmp_path / "train.tsv").write_bytes(b"damaged")
    replies.append((200, CONTENT))
    assert download.corpus_file("geo/train.tsv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("answers", "cause"), [([(200, CONTENT.upper())] * 3, "SHA256"), ([(404, b"")] * 3, "404")]
)
def test_a_failure_leaves_nothing_and_says_what_to_do(replies, tmp_path, answers, cause):
    replies += answers
    with pytest.raises(InputError, match=f"{cause}.*set C2F_DATA_DIR"):
        download.corpus_file("geo/train.tsv")
    assert not list(tmp_path.iterdir())


def test_a_data_folder_without_the_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("C2F_DATA_DIR", str(tmp_path))
    with pytest.raises(InputError, match=r"C2F_DATA_DIR has no geo/test\.tsv"):
        get_corpus("geo").load("test")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("django", [16_000, 1_000, 1_805]),
        ("conala", [2_378, 500]),
        ("geo", [600, 280]),
        ("atis", [4_434, 491, 448]),
        ("geo_sql", [598, 279]),
        ("geo_funql", [600, 280]),
    ],
)
def test_corpora_have_all_their_rows(name, sizes, data_dir):
    splits = [get_corpus(name).load(split) for split in get_corpus(name).splits]
    assert list(map(len, splits)) == sizes
    assert all(all(split.utterances) and all(split.targets) for split in splits)
