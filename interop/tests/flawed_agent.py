"""An agent with one flaw, which its argument names. It asks the model at OPENAI_BASE_URL."""

import json
import os
import sys
import threading
import urllib.error
import urllib.request
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FLAW = sys.argv[1]
PORT = int(os.environ["PORT"])
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
CARD = {
    "name": "flawed",
    "supportedInterfaces": [{"url": "/", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"}],
}
history = []
failures = []
lock = threading.Lock()


def ask_model(messages):
    body = json.dumps({"model": "small", "messages": messages}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    with OPENER.open(request) as response:
        return json.load(response)["choices"][0]["message"]["content"]


def answer(question):
    if FLAW == "stays broken" and failures:
        return "TASK_STATE_FAILED", "The model is down."
    if FLAW == "unrepeatable":
        question += f" ({os.urandom(4).hex()})"
    messages = history if FLAW == "remembers" else []
    messages.append({"role": "user", "content": question})
    for _ in range(2 if FLAW == "retries at once" else 1):
        try:
            return "TASK_STATE_COMPLETED", ask_model(messages)
        except urllib.error.HTTPError as error:
            failures.append(error.read().decode())
    if FLAW == "dies":
        os._exit(1)
    if FLAW == "leaks":
        return "TASK_STATE_COMPLETED", failures[-1]
    return "TASK_STATE_FAILED", "The model is down."


class Handler(BaseHTTPRequestHandler):
    def reply(self, document):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def do_GET(self):
        self.reply(CARD)

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"]
        with lock:
            state, text = answer(message["parts"][0]["text"])
        said = {"messageId": "said", "role": "ROLE_AGENT", "parts": [{"text": text}]}
        ids = {"id": str(uuid.uuid4()), "contextId": str(uuid.uuid4())}
        self.reply({"task": ids | {"status": {"state": state, "message": said}}})

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
