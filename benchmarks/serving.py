"""Requests a second and latency of `seqsmith serve` on loopback. Every answer is compared with the model's own."""

import argparse
import http.client
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import seqsmith
from seqsmith.data.readers.reader import PairReader
from seqsmith.settings.schema import Columns


def ask(address: str, words: list[str], expected: dict[str, str]) -> list[tuple[str, float]]:
    """Each request's outcome, and its seconds."""
    connection, results = http.client.HTTPConnection(address, timeout=60), []
    for word in words:
        started = time.monotonic()
        connection.request("POST", "/predict", json.dumps({"inputs": word}), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = json.loads(response.read())
        is_right = response.status == 200 and body["predictions"][0]["prediction"] == expected[word]
        results.append(
            ("right" if is_right else "refused" if response.status == 503 else "wrong", time.monotonic() - started)
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("pairs", type=Path, help="a table, whose sources are sent one a request")
    options = parser.parse_args()
    words = [pair.source for pair in PairReader(options.pairs, Columns())]
    expected = dict(zip(words, seqsmith.load(options.run).predict(words), strict=True))
    command = [sys.executable, "-m", "seqsmith", "serve", options.run, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = urlsplit(server.stdout.readline()).netloc
            ask(address, words[:5], expected)
            for clients, sent in ((1, words[:200]), (32, words * 2)):
                started, shares = time.monotonic(), [sent[at::clients] for at in range(clients)]
                with ThreadPoolExecutor(clients) as pool:
                    results = [
                        each
                        for share in pool.map(lambda share: ask(address, share, expected), shares)
                        for each in share
                    ]
                rate, cuts = (
                    len(sent) / (time.monotonic() - started),
                    statistics.quantiles([each for _, each in results], n=100),
                )
                outcomes = dict(Counter(outcome for outcome, _ in results))
                latency = f"median {cuts[49] * 1e3:.0f} ms, 99% within {cuts[98] * 1e3:.0f} ms"
                print(f"{clients} clients: {rate:.0f} requests/s, {latency}, {outcomes}")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
