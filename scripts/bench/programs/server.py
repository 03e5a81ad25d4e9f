# The server behind the Python row, on the official package.
import os

from mcp.server.fastmcp import FastMCP

app = FastMCP("bench", log_level="ERROR")


@app.tool()
def echo(text: str) -> str:
    return text


@app.tool()
def pid() -> str:
    return str(os.getpid())


app.run()
