"""Logs, from a process of their own since logging is global."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

START = """
import logging, sys, threading, warnings
from slackwater.live.monitoring.logs import start_logging
start_logging()
start_logging()
log = logging.getLogger("slackwater.live")
"""


def logged(code):
    environment = os.environ | {"TZ": "Asia/Kathmandu"}
    done = subprocess.run(
        [sys.executable, "-c", START + code], capture_output=True, text=True, env=environment
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    return [json.loads(line) for line in done.stderr.splitlines()]


def test_a_line_has_the_time_in_utc_the_message_and_the_extras():
    [line] = logged("""
extra = {"job": 'a"\\n\\u2028b', "cores": 2.5, "memory": float("inf"), "sites": {"x"}, "level": "mine"}
log.info("Held %d.", 2, extra=extra)
log.debug("Hidden.")
assert not {"numpy", "pydantic"} & set(sys.modules)
""")
    assert abs(datetime.fromisoformat(line.pop("time")) - datetime.now(UTC)) < timedelta(minutes=10)
    assert line == {
        "level": "info",
        "logger": "slackwater.live",
        "message": "Held 2.",
        "job": 'a"\n\u2028b',
        "cores": 2.5,
        "memory": None,
        "sites": "{'x'}",
    }


def test_tracebacks_and_warnings_are_lines_too():
    thread, warning = logged("""
thread = threading.Thread(target=lambda: 1 / 0)
thread.start()
thread.join()
warnings.warn("Careful.")
""")
    assert thread["exception"].startswith("Traceback")
    assert thread["exception"].endswith("ZeroDivisionError: division by zero")
    assert (warning["level"], "Careful." in warning["message"]) == ("warning", True)


def test_a_urls_password_is_not_logged():
    [line] = logged("""
logging.getLogger("httpx").info("GET http://localhost/?token=hunter2")
log.error("No answer from http://ann:hun@ter2@localhost:9090/a@b")
""")
    assert line["message"] == "No answer from http://***@localhost:9090/a@b"
