"""A stand-in for the Hub on loopback: just enough of its API for the real client."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_loopback"
_SCOPE = {"entity": {"name": "team/scoped"}, "permissions": ["repo.write"]}
_OTHER_TOKENS = {
    "Bearer hf_read": {"role": "read"},
    "Bearer hf_scoped": {"role": "fineGrained", "fineGrained": {"scoped": [_SCOPE]}},
}
_REPO = r"(?P<repo_id>[^/]+/[^/]+?)"


@dataclass
class Repo:
    private: bool = False
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # sha → {path: content}
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def commit(self, branch, files):
        sha = f"{len(self.commits):040x}"
        self.commits[sha] = self.files(branch) | files
        self.branches[branch] = sha
        return sha

    def files(self, revision="main"):
        return self.commits[self.branches.get(revision, revision)]


class LoopbackHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.large_files, self.refused = {}, {}, set()
        self.failures = {}  # a repository's id → the status and code of every answer
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def environment(self, home, token=TOKEN):
        """Variables that aim a process at this server, with a clean cache."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": token,
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.logged_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        api = rf"/api/(?:models|datasets)/{_REPO}"
        for pattern, action in [
            (r"/api/whoami-v2", self.whoami),
            (r"/api/repos/create", self.create),
            (r"/api/validate-yaml", lambda: self.reply({})),
            (r"/large/(?P<oid>\w+)", self.store),
            (rf"/{_REPO}\.git/info/lfs/objects/batch", self.large_batch),
            (rf"{api}/preupload/.+", self.preupload),
            (rf"{api}/commit/(?P<revision>.+)", self.commit),
            (rf"{api}/branch/(?P<name>.+)", self.branch),
            (rf"{api}/refs", self.refs),
            (rf"{api}/tree/(?P<revision>[^/]+)(?P<folder>/.*)?", self.tree),
            (rf"{api}(?:/revision/(?P<revision>.+))?", self.info),
            (rf"(?:/datasets)?/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<name>.+)", self.resolve),
        ]:
            if match := re.fullmatch(pattern, urlsplit(self.path).path):
                parts = {key: unquote(value) for key, value in match.groupdict().items() if value}
                if "repo_id" in parts:
                    self.repo_id = parts.pop("repo_id")
                    self.repo = self.server.repos.get(self.repo_id)
                    if self.repo_id in self.server.failures:
                        return self.fail(*self.server.failures[self.repo_id])
                    if not self.repo or (self.repo.private and not self.logged_in):
                        return self.fail(404, "RepoNotFound")
                    if parts.get("revision", "main") not in self.repo.branches | self.repo.commits:
                        return self.fail(404, "RevisionNotFound")
                return action(**parts)
        return self.fail(404, "EntryNotFound")

    do_GET = do_HEAD = do_POST = do_PUT = route

    def log_message(self, *_):
        pass

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def fail(self, status, code):
        self.reply({"error": code}, status, {"X-Error-Code": code})

    def whoami(self):
        token = _OTHER_TOKENS.get(self.headers.get("Authorization"))
        if not (token or self.logged_in):
            return self.fail(401, "Unauthorized")
        return self.reply(
            {"name": "team", "orgs": [], "auth": {"accessToken": token or {"role": "write"}}}
        )

    def create(self):
        if not self.logged_in:
            return self.fail(401, "Unauthorized")
        request = json.loads(self.body)
        repo_id = f"{request.get('organization') or 'team'}/{request['name']}"
        status = 409 if repo_id in self.server.repos else 200
        private = bool(request.get("private")) or request.get("visibility") == "private"
        self.server.repos.setdefault(repo_id, Repo(private))
        return self.reply({"url": f"{self.server.url}/{repo_id}"}, status)

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.reply(
            {"files": [{"path": p, "uploadMode": modes[p], "shouldIgnore": False} for p in paths]}
        )

    def large_batch(self):
        objects = json.loads(self.body)["objects"]
        for entry in objects:
            entry["actions"] = {"upload": {"href": f"{self.server.url}/large/{entry['oid']}"}}
        self.reply({"transfer": "basic", "objects": objects})

    def store(self, oid):
        self.server.large_files[oid] = self.body
        self.reply({})

    def commit(self, revision):
        if self.repo_id in self.server.refused or not self.logged_in:
            return self.fail(403, "Forbidden")
        files = {}
        for line in map(json.loads, self.body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                files[line["value"]["path"]] = self.server.large_files[line["value"]["oid"]]
        sha = self.repo.commit(revision, files)
        return self.reply(
            {"commitOid": sha, "commitUrl": f"{self.server.url}/{self.repo_id}/commit/{sha}"}
        )

    def branch(self, name):
        status = 409 if name in self.repo.branches else 200
        self.repo.branches.setdefault(name, self.repo.branches["main"])
        self.reply({}, status)

    def refs(self):
        branches = [
            {"name": n, "ref": f"refs/heads/{n}", "targetCommit": sha}
            for n, sha in self.repo.branches.items()
        ]
        self.reply({"branches": branches, "tags": [], "converts": []})

    def info(self, revision="main"):
        siblings = [{"rfilename": name} for name in self.repo.files(revision)]
        sha = self.repo.branches.get(revision, revision)
        self.reply(
            {"id": self.repo_id, "sha": sha, "private": self.repo.private, "siblings": siblings}
        )

    def tree(self, revision, folder="/"):
        if folder != "/":
            return self.fail(404, "EntryNotFound")
        files = self.repo.files(revision).items()
        return self.reply(
            [
                {"type": "file", "path": n, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
                for n, c in files
            ]
        )

    def resolve(self, revision, name):
        headers = {"X-Repo-Commit": self.repo.branches.get(revision, revision)}
        content = self.repo.files(revision).get(name)
        if content is None:
            return self.reply({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        return self.reply(
            content, headers=headers | {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
        )
