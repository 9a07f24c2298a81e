"""Things that take alerts, on loopback: a webhook, and a real Alertmanager."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.servers.process import Server
from tests.support import free_port, program


class Webhook(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn and then with 204, and keeps what it has accepted."""

    def __init__(self, *statuses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.statuses, self.requests = list(statuses), []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def alerts(self):
        return [json.loads(body) for _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status == 204:
            self.server.requests.append((dict(self.headers), body))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Alertmanager(Server):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        folder.mkdir(exist_ok=True)
        (folder / "config.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
        options = ["--config.file=config.yml", "--storage.path=data", "--cluster.listen-address="]
        command = shutil.which("alertmanager") or program("prometheus-alertmanager")
        super().__init__([command, *options, f"--web.listen-address=127.0.0.1:{port}"], folder, port)

    def firing(self):
        found = httpx.get(f"{self.url}/api/v2/alerts", trust_env=False).json()
        return {alert["labels"]["episode"]: alert for alert in found}
