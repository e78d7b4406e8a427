"""Accounts that reach the queue through the official MCP client."""

import os
import subprocess

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def claimq(*arguments):
    return subprocess.run(["claimq", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def member(name, mode):
    """The client speaks HTTP if SERVER has an address, and otherwise starts a server on stdio."""
    claimq("account", "add", name)
    key = claimq("account", "key", name)
    if server := os.environ.get("SERVER"):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=100)
        return Client(streamable_http_client(f"http://{server}/mcp", http_client=http), mode=mode)
    variables = {"CLAIMQ_DB": os.environ["CLAIMQ_DB"], "CLAIMQ_KEY": key}
    return Client(StdioServerParameters(command="claimq", args=["mcp"], env=variables), mode=mode)


async def reply(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return result.structured_content


async def call(client, tool, **arguments):
    return (await reply(client, tool, **arguments))["task"]
