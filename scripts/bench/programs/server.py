# The server behind the Python row, on the official package.
import os

from mcp.server.fastmcp import FastMCP

app = FastMCP("bench", log_level="ERROR")


@app.tool()
def echo(text: str) -> str:
    return text


@app.tool()
def read(files: int) -> str:
    length = 0
    for index in range(files):
        with open(f"data/{index}.txt", encoding="utf-8") as file:
            length += len(file.read())
    return str(length)


@app.tool()
def pid() -> str:
    return str(os.getpid())


app.run()
