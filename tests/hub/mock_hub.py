"""A stand-in for the model hub, on loopback, that serves folders."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

CUT = "cut"


def commit_of(name):
    return hashlib.sha1(name.encode()).hexdigest()


@contextlib.contextmanager
def mock_hub(folders, sizes=None, fault=lambda method, file: None, mirror=False):
    """`folders` maps names, or "name@revision", to folders. Yields the address and the paths asked.

    "owner/gated" is gated and "status/429" answers 429. `sizes` gives a model's weights a false
    size. `fault` may answer for a file with a status, or with CUT to hang up half-way through it.
    A `mirror` lists nothing, and says only 404 of whatever it lacks.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            requests.append(path)
            parts = [*map(unquote, path.removeprefix("/api/models").strip("/").split("/"))]
            words = 1 if parts[0] in folders else 2
            name, (page, revision, *file) = "/".join(parts[:words]), parts[words:] or ("", "main")
            if name == "owner/gated":
                return self.reply(401, {"X-Error-Code": "GatedRepo"})
            if parts[0] == "status":
                reason = {"X-Error-Message": "Invalid credentials in Authorization header"}
                return self.reply(int(parts[1]), reason if parts[1] == "401" else {})
            if name not in folders or (mirror and page != "resolve"):
                return self.lack("RepoNotFound")
            named = name if revision == "main" else f"{name}@{revision}"
            key = next((key for key in folders if named == key or revision == commit_of(key)), None)
            if key is None:
                return self.lack("RevisionNotFound")
            if page == "resolve":
                return self.send_file(key, "/".join(file))
            return self.send_listing(key, page)

        do_HEAD = do_GET

        def send_listing(self, key, page):
            files = [
                {"type": "file", "path": path, "rfilename": path, "size": 1, "oid": commit_of(path)}
                for each in folders[key].rglob("*")
                if each.is_file() and (path := each.relative_to(folders[key]).as_posix())
            ]
            about = {"id": key, "sha": commit_of(key), "siblings": files}
            self.reply(200, {}, json.dumps(files if page == "tree" else about).encode())

        def send_file(self, key, file):
            headers = {"X-Repo-Commit": commit_of(key)}
            if isinstance(trouble := fault(self.command, file), int):
                return self.reply(trouble, {"Retry-After": 0})
            if not (folders[key] / file).is_file():
                return self.lack("EntryNotFound", headers)
            data = (folders[key] / file).read_bytes()
            headers["ETag"] = hashlib.sha1(data).hexdigest()
            if file.endswith(".safetensors") and key in (sizes or {}):
                headers["X-Linked-Size"] = sizes[key]
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            if start:
                headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            end = len(data) // 2 if trouble == CUT else len(data)
            self.reply(206 if start else 200, headers, data[start:end], len(data) - start)

        def lack(self, code, headers=None):
            self.reply(404, {} if mirror else {"X-Error-Code": code} | (headers or {}))

        def reply(self, status, headers, body=b"{}", length=None):
            self.send_response(status)
            for key, value in (headers | {"Content-Length": length or len(body)}).items():
                self.send_header(key, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", requests
    finally:
        server.shutdown()
        server.server_close()


def save_tiny_gpt2(folder, **changes):
    from tests.hub.tiny import family

    for part in family("GPT-2", **changes):
        part.save_pretrained(folder)
    return folder
