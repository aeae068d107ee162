"""ensemble-oracle cases"""

import json
from argparse import Namespace

from ensemble_conformance.core.files import read_json
from ensemble_conformance.core.outputs import write_json
from ensemble_conformance.core.protocol import VERSION, Hello
from ensemble_conformance.execution.checks import select_offers
from ensemble_conformance.execution.offline import PRINTED_ALGORITHMS, list_requests, parse_hello


def run(arguments: Namespace) -> int:
    hello = Hello(VERSION, "", PRINTED_ALGORITHMS)
    if path := arguments.hello:
        hello = parse_hello(read_json(path, dict), str(path))
    offers = select_offers(hello, arguments.algorithm)
    messages = list(list_requests(offers, is_filtered=bool(arguments.algorithm)))
    if arguments.json:
        write_json(arguments.json, messages)
    else:
        print(*map(json.dumps, messages), sep="\n")
    return 0
