"""A TLS webhook that admits everything, and notes the paths at which it was called."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def webhook():
    with Webhook(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Webhook(ThreadingHTTPServer):
    """Each call shakes hands anew, with `context`. Without one, it hangs up."""

    def __init__(self, *args):
        super().__init__(*args)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.context = None
        self.paths = []

    def finish_request(self, request, client_address):
        if self.context:
            with suppress(OSError), self.context.wrap_socket(request, server_side=True) as secured:
                super().finish_request(secured, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.paths.append(self.path.partition("?")[0])
        response = {"uid": review.pop("request")["uid"], "allowed": True}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
