"""Speaks MCP to a server on its standard input and output."""

import itertools
import json


class McpClient:
    def __init__(self, process):
        self.process, self._ids = process, itertools.count(1)
        hello = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.request("initialize", protocolVersion="2025-06-18", **hello)
        self._send({"method": "notifications/initialized"})

    def request(self, method, **params):
        self._send({"id": (number := next(self._ids)), "method": method, "params": params})
        while (reply := json.loads(self.process.stdout.readline())).get("id") != number:
            pass
        return reply["result"]

    def call(self, tool, *, fails=False, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert bool(result.get("isError")) == fails, result
        return result["content"][0]["text"]

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
