"""The real client against a loopback Hub. It reads its endpoint on import, hence subprocesses."""

import json
import os
import re
import shutil

import pytest
from huggingface_hub import ModelCard

from c2f_hf.hub.loading import load_pipeline
from tests.hub.loopback_hub import LoopbackHub, Repo
from tests.support import PAIRS, run_python, without, write_pairs

TEXT = "call the function zorble"

OWNER = """
import contextlib, io, json, os, sys
from c2f_hf import C2FForSemanticParsing, C2FTokenizer
from c2f_hf.cli import main
from c2f_hf.hub.access import check_access

def c2f(*arguments):
    out = io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(out):
        return main(arguments), out.getvalue()

for kind in (C2FForSemanticParsing, C2FTokenizer):
    kind.from_pretrained("local").push_to_hub("team/methods", revision="v1")
    kind.from_pretrained("local").save_pretrained("saved", push_to_hub=True, repo_id="team/saved")

train = ("train", "--num-train-epochs", "1", "--hidden-size", "8", "--dataset-name", "team/pairs")
outcomes = {
    "push": c2f("push", "local", "team/parser", "--revision", "v2"),
    "parse": c2f("parse", sys.argv[1], "--model", "team/parser", "--revision", "v2"),
    "absent": c2f("parse", "x", "--model", "team/absent"),
    "train": c2f(*train, "--output-dir", "new", "--push-to-hub", "trained"),
    "syntax": c2f(
        *train, "--syntax=spigot", "--output-dir", "tree", "--push-to-hub", "team/tree", "--public"
    ),
    "parse with syntax": c2f("parse", "x", "--json", "--model", "team/tree"),
    "refused": c2f(*train, "--output-dir", "kept", "--push-to-hub", "team/refused"),
    "public": c2f("push", "local", "team/public"),
    "public first": c2f(*train, "--output-dir", "never", "--push-to-hub", "team/public"),
    "on purpose": c2f("push", "local", "team/open", "--public"),
    "as released": c2f("push", "local", "team/closed", "--private"),
}
for name in ("gated", "busy"):
    outcomes[name] = c2f("parse", "x", "--model", f"team/{name}")
outcomes["no revision"] = c2f("parse", "x", "--model", "team/parser", "--revision", "v9")
more = "--from-pretrained team/trained --rehearsal 0".split()
outcomes["continued"] = c2f(*train[:3], *train[5:], *more, "--output-dir", "more")
outcomes["other owner"] = c2f(*train, "--output-dir", "never", "--push-to-hub", "rivals/never")
for token in ("read", "scoped"):
    os.environ["HF_TOKEN"] = f"hf_{token}"
    outcomes[token] = c2f(*train, "--output-dir", "never", "--push-to-hub", "team/never")
check_access("team/scoped", public=False)
os.environ["HF_TOKEN"] = "hf_wrong"
outcomes["wrong token"] = c2f(*train, "--output-dir", "never", "--push-to-hub", "team/never")
print(json.dumps(outcomes))
"""

COLLEAGUE = """
import json
from transformers import pipeline

parsers = [
    pipeline("semantic-parsing", model=model, revision=revision, trust_remote_code=True)
    for model, revision in [("team/parser", "v2"), ("team/methods", "v1")]
]
print(json.dumps([parser(sys.argv[1]) for parser in parsers]))
"""


@pytest.fixture(scope="module")
def hub():
    server = LoopbackHub()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("owner")


@pytest.fixture(scope="module")
def outcomes(hub, folder, trained):
    shutil.copytree(trained, folder / "local")
    (folder / "local" / "training_state.safetensors").write_text("optimiser state")
    pairs = write_pairs(folder / "local" / "pairs.csv", PAIRS["python"])
    hub.repos |= {"team/public": Repo(), "team/pairs": Repo()}
    hub.repos["team/pairs"].commit(
        "main", dict.fromkeys(["train.csv", "validation.csv"], pairs.read_bytes())
    )
    hub.refused.add("team/refused")
    hub.failures |= {"team/gated": (403, "GatedRepo"), "team/busy": (429, "TooMany")}
    return json.loads(
        run_python("-c", OWNER, TEXT, env=hub.environment(folder / "cache"), cwd=folder)
    )


def test_a_push_is_one_commit_of_the_checkpoint_and_nothing_else(hub, outcomes):
    for command, repo_id, revision in [
        ("push", "team/parser", "v2"),
        ("train", "team/trained", "main"),
    ]:
        assert outcomes[command][0] == 0, outcomes[command][1]
        repo = hub.repos[repo_id]
        assert repo.private
        assert len(repo.commits) == 2  # the empty one, and ours
        assert {name for name in repo.files(revision) if not name.endswith(".py")} == {
            *("README.md", "config.json", "generation_config.json", "model.safetensors"),
            *("tokenizer_config.json", "vocab.json", "graphs.json", "read_utterance.onnx"),
            *("write_token.onnx", "read_sketch.onnx", "fill_hole.onnx"),
        }
        assert ModelCard(repo.files(revision)["README.md"].decode()).data.eval_results
    assert hub.repos["team/parser"].files("main") == {}
    assert outcomes["parse"] == [0, "zorble()\n"]


def test_a_repository_is_public_only_on_request(hub, outcomes):
    names = "methods saved closed open tree".split()
    assert [hub.repos[f"team/{name}"].private for name in names] == [True] * 3 + [False] * 2
    status, said = outcomes["public first"]
    assert status == 2 and "is public: add --public" in said and "Epoch" not in said


def test_transformers_own_ways_of_pushing_send_the_same_files(hub, outcomes):
    wanted = hub.repos["team/parser"].files("v2").keys() - {"README.md"}
    assert wanted <= hub.repos["team/methods"].files("v1").keys()
    assert wanted <= hub.repos["team/saved"].files("main").keys()


def test_a_model_with_syntax_is_pushed_and_loaded_by_its_id(hub, outcomes):
    assert outcomes["syntax"][0] == outcomes["parse with syntax"][0] == 0
    assert json.loads(outcomes["parse with syntax"][1])["sketch"]
    assert json.loads(hub.repos["team/tree"].files("main")["config.json"])["tree"]


def test_a_colleague_loads_it_without_the_package_and_runs_the_snippet(
    hub, outcomes, trained, tmp_path
):
    card = hub.repos["team/parser"].files("v2")["README.md"].decode()
    snippet = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    code = (
        without("c2f_hf", "sqlglot", "datasets", "evaluate", "accelerate", "wrapt")
        + snippet
        + COLLEAGUE
    )
    printed = run_python(
        "-c", code, TEXT, env=hub.environment(tmp_path), cwd=tmp_path, input=TEXT + "\n"
    )
    from_snippet, results = printed.splitlines()
    assert from_snippet == "zorble()"
    assert json.loads(results) == [load_pipeline(trained)(TEXT)] * 2


def test_a_failed_upload_keeps_the_checkpoint_and_says_how_to_retry(outcomes, folder):
    status, printed = outcomes["refused"]
    assert status == 2
    assert printed.endswith("retry with: c2f push kept team/refused\n")
    assert load_pipeline(folder / "kept")(TEXT)["sketch"]


def test_a_private_push_does_not_land_in_a_public_repository(hub, outcomes):
    assert outcomes["public"][0] == 2
    assert "is public" in outcomes["public"][1]
    assert hub.repos["team/public"].files() == {}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("absent", "team/absent: it is not found"),
        ("gated", "team/gated: it is gated"),
        ("busy", "team/busy: the Hub's rate limit"),
        ("no revision", "no such revision"),
        ("read", "can't write to team/never"),
        ("scoped", "can't write to team/never"),
        ("other owner", "can't write to rivals/never"),
        ("wrong token", "doesn't accept the token"),
    ],
)
def test_a_failure_gives_its_reason_in_one_line(case, cause, outcomes):
    assert outcomes[case][0] == 2
    assert re.fullmatch(rf"c2f: error: .*{cause}.*\n", outcomes[case][1])


def test_no_connection_is_named(c2f, tmp_path):
    assert "HF_HUB_OFFLINE is set" in c2f("parse", "x", "--model", "team/parser")[2]
    closed = LoopbackHub()
    closed.shutdown()
    closed.server_close()
    code = "import sys, c2f_hf.cli; sys.stderr = sys.stdout; c2f_hf.cli.main(sys.argv[1:])"
    printed = run_python("-c", code, "parse", "x", "--model=a/b", env=closed.environment(tmp_path))
    assert "can't be reached" in printed


def test_a_card_links_to_the_dataset_and_the_base_model_on_the_hub(outcomes, folder, trained):
    data = ModelCard.load(folder / "more/README.md").data
    assert (data.base_model, data.datasets) == ("team/trained", ["team/pairs"])
    assert (
        not {"base_model", "datasets"} & ModelCard.load(trained / "README.md").data.to_dict().keys()
    )


def test_a_missing_or_wrong_token_is_found_before_training(outcomes, folder, c2f, tmp_path):
    assert outcomes["wrong token"][0] == 2
    assert not (folder / "never").exists()
    status, _, error = c2f(
        "train", "--corpus", "example", "--output-dir", tmp_path, "--push-to-hub", "a/b"
    )
    assert (status, os.listdir(tmp_path)) == (2, [])
    assert "hf auth login" in error
