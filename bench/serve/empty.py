"""An application on uvicorn that does nothing, as a yardstick. It prints its port."""

import socket
from typing import Any

import uvicorn


async def empty(scope: Any, receive: Any, send: Any) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]})
    await send({"type": "http.response.body", "body": b"{}"})


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as listening:
        print(f"Serving at 127.0.0.1:{listening.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(empty, lifespan="off", log_config=None, access_log=False)).run([listening])
