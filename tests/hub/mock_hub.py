"""A stand-in for the model hub, on loopback, that serves folders."""

import contextlib
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "a" * 40


@contextlib.contextmanager
def mock_hub(folders, sizes=None, pause=0):
    """`folders` maps names to folders. Yields the address and the list of paths requested.

    "owner/gated" is gated and "status/429" answers 429. Weights take `pause` seconds to come.
    """
    requests = []

    def listing(name):
        files = (path for path in folders[name].rglob("*") if path.is_file())
        found = {str(path.relative_to(folders[name])): path.stat().st_size for path in files}
        return {
            path: (sizes or {}).get(name, size) if path.endswith(".safetensors") else size
            for path, size in found.items()
        }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            requests.append(path)
            parts = path.removeprefix("/api/models").strip("/").split("/")
            name = "/".join(parts[:2])
            if name == "owner/gated":
                return self.reply(401, b"{}", {"X-Error-Code": "GatedRepo"})
            if parts[0] == "status":
                reason = {"X-Error-Message": "Invalid credentials in Authorization header"}
                return self.reply(int(parts[1]), b"{}", reason if parts[1] == "401" else {})
            if name not in folders:
                return self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
            if path.startswith("/api/"):
                files = [
                    {"type": "file", "path": file, "rfilename": file, "size": size, "oid": COMMIT}
                    for file, size in listing(name).items()
                ]
                about = {"id": name, "sha": COMMIT, "siblings": files}
                return self.reply(200, json.dumps(files if "tree" in parts else about).encode(), {})
            data = folders[name].joinpath(*parts[4:]).read_bytes()
            if path.endswith(".safetensors") and self.command == "GET":
                time.sleep(pause)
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
    from tests.hub.tiny import family

    for part in family("GPT-2"):
        part.save_pretrained(folder)
    return folder
