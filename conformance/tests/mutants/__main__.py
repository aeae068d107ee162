"""Serve one mutant or correct implementation as a protocol program."""

import argparse
import json
import sys

from mutants import CORRECT, MUTANTS, enable_tree_export

classes = MUTANTS | CORRECT
parser = argparse.ArgumentParser(prog="python -m mutants", description=__doc__)
parser.add_argument("name", choices=classes, metavar="NAME")
parser.add_argument("--export-trees", action="store_true", help="add `trees` to each reply")
arguments = parser.parse_args()
cls = classes[arguments.name]
implementation = enable_tree_export(cls)() if arguments.export_trees else cls()
for line in sys.stdin:
    request = json.loads(line)
    reply = implementation.hello() if request.get("op") == "hello" else implementation.fit(request)
    print(json.dumps(reply, allow_nan=False), flush=True)
