"""A program that is correct except for its first fit: python bad_subject.py FAULT MARKER_FILE.

FAULT is a name from `inject_fault`, or a JSON object that is merged into the reply.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from subjects import make_adapter


def inject_fault(fault, reply):
    if fault == "crash":
        print("last log line", file=sys.stderr, flush=True)
        os.abort()
    if fault == "hang":
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        marker.write_text(f"{os.getpid()} {child.pid}")
        time.sleep(600)
    while fault == "endless-output":
        sys.stdout.write("x" * 2**20)
    if fault == "log-to-stdout":
        print("\x1b[2Jtraining...")
        return reply
    return reply | json.loads(fault)


marker = Path(sys.argv[2])
booster = make_adapter("adaboost").implementation
for line in sys.stdin:
    request = json.loads(line)
    reply = booster.hello() if request["op"] == "hello" else booster.fit(request)
    if request["op"] == "fit" and not marker.exists():
        marker.touch()
        reply = inject_fault(sys.argv[1], reply)
    print(json.dumps(reply), flush=True)
