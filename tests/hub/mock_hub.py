"""A stand-in for the model hub, on loopback, that serves folders."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "a" * 40


@contextlib.contextmanager
def mock_hub(folders, sizes=None):
    """`folders` maps names to folders. Yields the address and the list of paths requested."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            requests.append(path)
            parts = path.removeprefix("/api/models").strip("/").split("/")
            name = "/".join(parts[:2])
            if name == "owner/gated":
                return self.reply(401, b"{}", {"X-Error-Code": "GatedRepo"})
            if name not in folders:
                return self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
            if path.startswith("/api/"):
                files = [
                    {"rfilename": f.name, "size": (sizes or {}).get(name, f.stat().st_size)}
                    for f in folders[name].iterdir()
                ]
                return self.reply(
                    200, json.dumps({"id": name, "sha": COMMIT, "siblings": files}).encode(), {}
                )
            data = (folders[name] / parts[-1]).read_bytes()
            self.reply(200, data, {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(data).hexdigest()})

        do_HEAD = do_GET

        def reply(self, status, body, headers):
            self.send_response(status)
            for key, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(key, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", requests
    finally:
        server.shutdown()
        server.server_close()


def save_tiny_gpt2(folder):
    import transformers as hf

    hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=16, n_layer=1, n_head=2)).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)
    return folder
