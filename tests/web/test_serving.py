"""`seqsmith serve`, as a real process on loopback."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from servers import serving
from toy import reversals

import seqsmith
from seqsmith.data.pairs import Pair
from seqsmith.settings.schema import Decoding
from seqsmith.web import batching, hosting

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(trained):
    with serving("serve", trained) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


def test_predictions_health_and_docs(client, trained):
    answers = client.post("predict", json={"inputs": ["abc", ""], "nbest": 3}).json()["predictions"]
    expected = seqsmith.load(trained).nbest("abc", 3)
    assert [(each["prediction"], pytest.approx(each["score"], abs=1e-4)) for each in answers[0]["nbest"]] == expected
    assert (answers[0]["prediction"], answers[1]["prediction"]) == ("C B A", "")
    assert (client.get("health").json(), list(client.get("openapi.json").json()["paths"])) == (
        {"status": "ok"},
        ["/predict", "/health"],
    )


@pytest.mark.parametrize(
    ("request_options", "status", "phrase"),
    [
        ({"json": {"inputs": ["a"] * 257}}, 422, "at most 256"),
        ({"json": {"inputs": "a", "beam": 17}}, 422, "beam"),
        ({"json": {"inputs": "a", "nbest": 17}}, 422, "nbest"),
        ({"json": {"inputs": "a", "postprocess": "x.py:f"}}, 422, "postprocess"),
        ({"json": {"inputs": "a", "features": "V;" * 999}}, 422, "at most 1000"),
        ({"json": {"inputs": "a", "features": "V"}}, 422, "without features"),
        ({"content": '{"inputs": "\\ud800"}', "headers": JSON}, 422, ""),
        ({"content": "[" * 100_000, "headers": JSON}, 400, "pars"),
        ({"json": {"inputs": ["a", None]}}, 422, "inputs[1]"),
        ({"json": ["a"]}, 422, "a JSON object such as"),
        ({"content": "inputs=a"}, 422, "Content-Type"),
        ({"json": {"inputs": "a" * 2**20}}, 413, "1 MB"),
        ({"content": (b"a" * 2**16 for _ in range(17))}, 413, "1 MB"),
        ({"json": {"inputs": "a"}, "headers": {"Host": "example.org"}}, 403, "Host"),
        ({"json": {"inputs": "a"}, "headers": {"Origin": "http://example.org"}}, 403, "other sites"),
        ({"json": {"inputs": "a"}, "headers": {"Origin": "null"}}, 403, "other sites"),
    ],
)
def test_refusals_are_clear(client, request_options, status, phrase):
    response = client.post("predict", **request_options)
    assert (response.status_code, phrase in response.json()["detail"]) == (status, True), response.text


def test_each_of_32_clients_gets_its_own_answer_or_is_told_to_wait(client, trained):
    words = [source for source, _ in reversals(32 * 64, seed=9)]
    expected = dict(zip(words, seqsmith.load(trained).predict(words), strict=True))

    def ask(number):
        own, statuses = words[number::32], []
        for inputs in (own[:1], own, own[1:3]):
            response = client.post("predict", json={"inputs": inputs, "beam": 4, "nbest": 1 + number % 2})
            statuses.append(response.status_code)
            if response.status_code == 503:
                assert response.headers["Retry-After"]
            else:
                assert [each["prediction"] for each in response.json()["predictions"]] == [
                    expected[word] for word in inputs
                ]
        return statuses

    with ThreadPoolExecutor(32) as pool:
        statuses = [status for each in pool.map(ask, range(32)) for status in each]
    assert statuses.count(200) >= 48


def test_waiting_requests_are_one_batch_the_queue_is_bounded_and_a_fault_stays_with_its_request():
    batches, busy, go = [], threading.Event(), threading.Event()

    def predict(inputs, _):
        busy.set()
        go.wait()
        batches.append([pair.source for pair in inputs])
        return [1 / len(pair.source) for pair in inputs]

    batcher = batching.Batcher(predict)
    batcher.submit([Pair("first")], Decoding())
    busy.wait()
    good, other, bad = (
        batcher.submit([Pair(text)], Decoding(beam=beam)) for text, beam in (("ab", 4), ("abcd", 1), ("", 4))
    )
    with pytest.raises(seqsmith.UserError, match="Too many"):
        batcher.submit([Pair("a")] * (batching.MOST_WAITING - 2), Decoding())
    go.set()
    assert (good.result(), other.result(), type(bad.exception())) == ([0.5], [0.25], ZeroDivisionError)
    assert batches[1] == ["ab", ""]


def test_a_token_is_asked_of_every_request_but_for_health():
    with serving("ui", "--token=secret") as address, httpx.Client(base_url=address, trust_env=False) as client:
        attempts = [
            client.get("boards", headers=headers)
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer secret"})
        ]
        assert [each.status_code for each in (*attempts, client.get("health"))] == [401, 401, 200, 200]
        assert client.get("boards?token=secret").headers["Location"] == "/boards"
        assert client.get("boards").status_code == 200


def test_any_other_address_gets_a_token_and_a_busy_port_one_message(cli):
    def announced(address):
        raise SystemExit(address)  # before a single request is taken

    for address, has_token in (("0.0.0.0", True), ("localhost", False)):
        with pytest.raises(SystemExit) as stop:
            hosting.host(hosting.new_app, address, 0, None, announced)
        assert ("?token=" in stop.value.code) == has_token
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cli("ui", "--port", taken.getsockname()[1]).is_refusal("already in use", "--port")


@pytest.mark.parametrize("name", ["beam", "nbest"])
def test_a_default_over_the_servers_limit_is_refused_by_its_own_name(cli, trained, name):
    assert cli("serve", trained, f"--{name}=20").is_refusal("16 at most, not 20", f"Lower --{name}")
