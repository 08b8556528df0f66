"""What a team writes today: each user reads one stream, and parses every event."""

import json
import os
from pathlib import Path

from locust import FastHttpUser, events, task
from locust.exception import StopUser

REQUEST = Path(os.environ["REQUEST_FILE"]).read_bytes()
HEADERS = {"content-type": "application/json", "a2a-version": "1.0"}
counts = {"events": 0, "open": 0, "peak": 0, "ended": 0}


class Reader(FastHttpUser):
    @task
    def stream(self) -> None:
        response = self.client.post("/", data=REQUEST, headers=HEADERS, stream=True)
        counts["open"] += 1
        counts["peak"] = max(counts["peak"], counts["open"])
        try:
            while line := response._response.readline(b"\n"):
                if line.startswith(b"data:"):
                    json.loads(line[5:])
                    counts["events"] += 1
        finally:
            counts["open"] -= 1
            counts["ended"] += 1
        raise StopUser


@events.quitting.add_listener
def report(**_: object) -> None:
    print(json.dumps(counts))
