"""`seqsmith serve`, as a real process on loopback."""

import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from browsing import PHONE, ask, needs_chromium, unreadable_parts, visiting
from playwright.sync_api import expect
from processes import DEADLINE_SECONDS, wait_for
from servers import behind_nginx, needs_nginx, serving
from toy import reversals

import seqsmith
from seqsmith.data.pairs import Pair
from seqsmith.inference.loaded import LoadedModel
from seqsmith.settings.schema import Decoding, Machine
from seqsmith.web import batching, hosting

JSON = {"Content-Type": "application/json"}
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


def connected(address, sent=b""):
    client = socket.create_connection(("127.0.0.1", urlsplit(str(address)).port), DEADLINE_SECONDS)
    client.sendall(sent)
    return client


def is_closed(client):
    with suppress(ConnectionError):
        return client.recv(1) == b""
    return True


@pytest.fixture(scope="module")
def client(trained):
    with serving("serve", trained) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


def test_predictions_health_and_docs(client, trained):
    answers = client.post("predict", json={"inputs": ["abc", ""], "nbest": 3}).json()["predictions"]
    expected = seqsmith.load(trained).nbest("abc", 3)
    assert [(each["prediction"], pytest.approx(each["score"], abs=1e-4)) for each in answers[0]["nbest"]] == expected
    assert (answers[0]["prediction"], answers[1]["prediction"]) == ("C B A", "")
    warnings = client.post("predict", json={"inputs": ["abc", "ab한"]}).json()["warnings"]
    assert "number 2" in {each["code"]: each["message"] for each in warnings}["unknown-source-symbols"]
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

    def predict(inputs, *_):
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
        assert client.get("boards?token=secret").headers["Location"] == "./boards"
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


def test_600_stalled_clients_shut_nobody_out(client):
    with ExitStack() as stack:
        stalled, head = [], HEAD.replace(b"Host", b"Expect: 100-continue\r\nHost") % 99
        for _ in range(600):
            stalled.append(stack.enter_context(connected(client.base_url, head)))
            stalled[-1].recv(999)  # so the server has taken it in, before the next comes
        newcomer = stack.enter_context(httpx.Client(base_url=client.base_url, timeout=120, trust_env=False))
        wait_for(lambda: newcomer.get("health").status_code == 200)
        assert newcomer.post("predict", json={"inputs": "abc"}).json()["predictions"][0]["prediction"] == "C B A"
        # It was the oldest that made room, before the others' time ran out.
        stalled[399].sendall(b'{"inputs": "abc"}'.ljust(99))
        assert (is_closed(stalled[0]), stalled[399].recv(12)) == (True, b"HTTP/1.1 200")


def test_a_client_that_stalls_anywhere_in_its_request_is_dropped():
    def impatient(*arguments):
        setting = "from seqsmith.web import connections; connections.PATIENCE_SECONDS = 0.2"
        return [sys.executable, "-c", f"{setting}; import seqsmith.__main__", *arguments]

    with serving("ui", program=impatient) as address:
        for sent in (b"", HEAD[:30], HEAD % 99 + b"{"):
            with connected(address, sent) as client:
                assert is_closed(client)


def test_work_that_has_begun_is_abandoned_and_those_who_stay_get_their_answers():
    batches, turns = [], threading.Semaphore(0)

    def predict(inputs, _, may_stop):
        batches.append([pair.source for pair in inputs])
        turns.acquire()
        may_stop()
        return batches[-1]

    batcher = batching.Batcher(predict)
    first = batcher.submit([Pair("first")], Decoding())
    wait_for(lambda: batches)
    waiting, long, short = (batcher.submit([Pair(text)], Decoding()) for text in ("waiting", "a long one", "a"))
    first.cancel(), waiting.cancel(), turns.release()
    wait_for(lambda: len(batches) == 2)
    long.cancel(), turns.release(2)
    assert (short.result(), batches) == (["a"], [["first"], ["a long one", "a"], ["a"]])


def test_a_request_whose_client_has_left_is_never_decoded(trained):
    Path("gate.py").write_text(
        "import pathlib, time\n"
        "def hold(text):\n"
        "    pathlib.Path('decoded ' + text).touch()\n"
        "    while text == 'B A' and not pathlib.Path('open').exists(): time.sleep(0.01)\n"
        "    return text\n"
    )
    held, left = (HEAD % len(body) + body for body in (b'{"inputs": "ab"}', b'{"inputs": "abc"}'))
    with (
        serving("serve", trained, "--postprocess=gate.py:hold") as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
        connected(address, held),
    ):
        wait_for(Path("decoded B A").exists)
        with connected(address, left) as leaving:
            client.get("health")
            leaving.shutdown(socket.SHUT_WR)
            assert is_closed(leaving)
        client.get("health")
        Path("open").touch()
        assert client.post("predict", json={"inputs": "cab"}).status_code == 200
    assert (Path("decoded B A C").exists(), Path("decoded C B A").exists()) == (True, False)


def test_beam_search_asks_at_every_step_whether_to_stop(trained):
    asked, model = [], LoadedModel(trained, Machine(device="cpu"))
    model.predictor.stoppable_by(lambda: asked.append(1)).predict([Pair("abc")], Decoding(min_length=9))
    assert len(asked) > 9


@needs_chromium
@needs_nginx
def test_the_servers_page_names_the_model_and_tries_it_on_a_phone_behind_a_proxy(browser, tagged):
    with (
        serving("serve", tagged, "--token=secret") as direct,
        behind_nginx(direct) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
        visiting(browser, f"{address}?token=secret", **PHONE) as page,
    ):
        expect(page.locator("h1")).to_contain_text("tagged@")
        ask(page, "ab한")
        tags = page.get_by_label("Tags").input_value()
        expect(page.locator("#nbest .text")).to_have_text(seqsmith.load(tagged).predict("ab한", features=tags))
        expect(page.locator("#notes")).to_contain_text("never saw")
        assert unreadable_parts(page) == []
        example = json.loads(page.locator("#example").inner_text())
        bearer, foreign = {"Authorization": "Bearer secret"}, {"Origin": "http://example.org"}
        cookie = {"Cookie": "{name}={value}".format(**page.context.cookies()[0])}
        attempts = [
            client.post("predict", json=example, headers=each) for each in ({}, cookie | foreign, bearer | foreign)
        ]
        assert [each.status_code for each in attempts] == [401, 403, 200]
        two_sets = client.post("predict", json={"inputs": "ab", "features": ["V;PST", "V;PRS"]}, headers=bearer)
        assert (two_sets.status_code, "2 sets of features" in two_sets.text) == (422, True)
        assert "features='V;PST'" in client.post("predict", json={"inputs": "ab"}, headers=bearer).json()["detail"]
        merged = client.post("predict", json={"inputs": "ab", "features": ["PST", "PL"]}, headers=bearer)
        assert "read as one set" in merged.json()["warnings"][-1]["message"]
