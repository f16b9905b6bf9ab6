"""Serves until interrupted. Prints one line: the URL and the key."""

import argparse
import contextlib
import json
import signal

from tests.provider import Provider, mixed_faults

parser = argparse.ArgumentParser(prog="python -m tests.provider", description=__doc__)
parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
parser.add_argument("--faults", type=float, default=0.0, help="the share of calls that fail")
parser.add_argument("--profile", type=json.loads, default={}, help='as {"sees": "one"}')
options = parser.parse_args()

with Provider(keep_bodies=False, **{"latency": options.latency} | options.profile) as provider:
    if options.faults:
        provider.script = mixed_faults(options.faults, seed=0)
    print(provider.url, provider.key, flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        signal.pause()
