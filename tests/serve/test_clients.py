"""HTTP as real clients speak it."""

import json
import re
import shutil
import socket
import subprocess

import pytest

JAVA = """
import java.net.URI;
import java.net.http.*;

public class Client {
  public static void main(String[] arguments) throws Exception {
    var client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    for (int size : new int[] {0, 200000}) {
      var body = HttpRequest.BodyPublishers.ofString("{\\"user_id\\": 1, \\"k\\": 3}" + " ".repeat(size));
      var request = HttpRequest.newBuilder(URI.create(arguments[0])).POST(body).build();
      System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
  }
}
"""
NODE = """
const text = JSON.stringify({user_id: 1, k: 3});
for (const body of [text, new Blob([text]).stream()])
  console.log(await (await fetch(process.argv[2], {method: "POST", body, duplex: "half"})).text());
"""
BODY = b'{"user_id": 1, "k": 3}'
POST = b"POST /recommend HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n" % len(BODY)


def slates_from(server, program, *arguments, given=None):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    line = [program, *arguments, f"http://127.0.0.1:{server.port}/recommend"]
    output = subprocess.run(line, input=given, capture_output=True, check=True, timeout=120).stdout
    return [len(json.loads(reply)["items"]) for reply in output.splitlines()]


@pytest.mark.parametrize("options", [[], ["--http2"], ["--http1.0"], ["--http2", "-H", "Transfer-Encoding: chunked"]])
@pytest.mark.parametrize("size", [0, 2**21], ids=["small", "so large that curl asks first"])
def test_curl(server, options, size):
    arguments = "--noproxy", "*", "--expect100-timeout", "600", "--data-binary", "@-", *options
    assert slates_from(server, "curl", *arguments, given=BODY.ljust(size)) == [3]


def test_java_which_offers_an_upgrade(server, tmp_path):
    (tmp_path / "Client.java").write_text(JAVA)
    assert slates_from(server, "java", tmp_path / "Client.java") == [3, 3]


def test_node(server, tmp_path):
    (tmp_path / "client.mjs").write_text(NODE)
    assert slates_from(server, "node", tmp_path / "client.mjs") == [3, 3]


def answers(server, *pieces):
    """All that the server sends, once the client has closed its half."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for piece in pieces:
            connection.sendall(piece)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def statuses(text):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d{3}) ", text)]


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_requests_are_answered_in_order_however_they_are_cut(server, size):
    click = b'{"user_id": "piped", "clicked": 1}'
    requests = [
        b"POST /feedback HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(click), click),
        POST + b"Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n" + BODY,
        POST.replace(b"recommend", b"nowhere") + b"\r\n" + BODY,
        b"GET /recommend HTTP/1.1\r\n\r\n",
        POST.replace(b"recommend", b"recommend?a=1") + b"\r\n" + BODY,
    ]
    sent = b"".join(requests) * 3
    text = answers(server, *(sent[at : at + size] for at in range(0, len(sent), size)))
    assert statuses(text) == [200, 200, 404, 405, 200] * 3
    assert text.index(b"counted") < text.index(b"slate_id")


def test_head_has_no_body(server):
    text = answers(server, b"HEAD /health HTTP/1.1\r\n\r\n")
    assert statuses(text) == [200] and text.endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    "sent",
    [
        b"hello\r\n\r\n",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        b"POST /recommend HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n",
    ],
)
def test_what_is_not_a_request_gets_a_400_and_ends_the_connection(server, sent):
    assert statuses(answers(server, sent + b"GET /ping HTTP/1.1\r\n\r\n")) == [400]
