"""Starting, stopping and the limits on work."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import oddsmith
from oddsmith.web.pool import Pool, Worker
from oddsmith.web.replies import on_page
from oddsmith.web.server import running
from oddsmith.web.watching import Watched
from tests.networks import grid

SLOW = {"engine": "sampling", "samples": 10**9}


def ask(url, body, **options):
    return httpx.post(f"{url}api/query", json=body, trust_env=False, **{"timeout": 60, **options})


def test_a_slow_request_is_stopped_and_blocks_no_other():
    with (
        running(grid(8), time_limit=2.5, memory_limit="64MB") as live,
        ThreadPoolExecutor() as aside,
    ):
        assert ask(live.url, {}).status_code == 200
        slow, answered = aside.submit(ask, live.url, SLOW), 0
        while not slow.done():
            answered += ask(live.url, {"nodes": "n0_0"}).status_code == 200 and not slow.done()
        assert answered > 1  # one could have slipped in ahead
        assert "limit of 2.5 s" in slow.result().json()["error"]["message"]
        assert ask(live.url, {}).status_code == 200


def test_the_memory_limit_and_further_names_are_the_servers_to_set():
    with running(grid(14), memory_limit="100KB", allow_host=["Models.test"]) as live:
        reply = ask(live.url, {}, headers={"Host": "models.test:80"})
        view = httpx.post(f"{live.url}page/view", trust_env=False, timeout=60)
    assert (reply.status_code, reply.json()["error"]["kind"]) == (422, "TooLarge")
    assert view.json()["error"]["help"] == (
        "start `oddsmith serve` with a higher `--time-limit` or `--memory-limit`"
    )


@pytest.mark.parametrize(
    ("remedy", "reworded"),
    [
        (
            "ask for less, or raise `--time-limit`",
            "ask for less, or start `oddsmith serve` with a higher `--time-limit`",
        ),
        ("name a node, as in `oddsmith next sprinkler rain -e wet=yes`", "name a node"),
        ("name fewer nodes; or lower --samples", "name fewer nodes"),
        ("give some findings with `-e wet=yes`", None),
        ("did you mean `rain, or else hail`?", "did you mean `rain, or else hail`?"),
    ],
)
def test_the_page_is_not_told_of_options_that_it_lacks(remedy, reworded):
    assert on_page(remedy) == reworded


def test_a_busy_port_and_a_faulty_model_are_plain_errors(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = run("serve", "sprinkler", "--port", taken.getsockname()[1])
    assert ran.status == 1
    assert "already in use" in ran.err
    (tmp_path / "bad.yaml").write_text("chance: {a: 150%}")
    with pytest.raises(oddsmith.ModelError):
        oddsmith.serve(tmp_path / "bad.yaml", port=0)


@pytest.mark.parametrize("wrong", [{"host": 5}, {"allow_host": 5}, {"allow_host": ["a", None]}])
def test_a_host_must_be_text(wrong):
    with pytest.raises(oddsmith.OddsmithError, match="as text"):
        oddsmith.serve("sprinkler", port=0, **wrong)


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_quietly_in_mid_request_and_leaves_no_worker(tmp_path, stop):
    (tmp_path / "numpy.py").write_text("raise SystemExit('imported from the current folder')")
    command = [sys.executable, "-P", "-m", "oddsmith_cli", "serve", "sprinkler", "--port", "0"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    ) as server:
        try:
            url, port = re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline()).group(
                0, 1
            )
            with socket.create_connection(("127.0.0.1", port)) as waiting:
                body = str(SLOW).replace("'", '"')
                head = f"POST /api/query HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
                waiting.sendall(f"{head}\r\n\r\n{body}".encode())
                assert ask(url, {}).status_code == 200
                server.send_signal(stop)
                _, errors = server.communicate(timeout=60)  # a worker would hold the pipe open
        finally:
            server.kill()
    assert (server.returncode, errors) == (0, "")


def test_it_stops_at_the_very_moment_that_a_worker_is_ready(monkeypatch):
    async def close_on_greeting():
        pool, greet = Pool(Watched("sprinkler").served, 30), Worker.ask
        closing = asyncio.get_running_loop().create_future()

        async def ask_and_close(*arguments):
            reply = await greet(*arguments)
            if not closing.done():
                closing.set_result(asyncio.create_task(pool.close()))
            return reply

        monkeypatch.setattr(Worker, "ask", ask_and_close)
        pool.open()
        return await asyncio.wait([await closing], timeout=20)

    closed, _ = asyncio.run(close_on_greeting())
    assert closed
