"""Calls Edit twice through `corral mcp serve`, and answers its question with a no and then a yes."""
import asyncio
import os
import sys

from mcp import Client, StdioServerParameters, stdio_client, types

answers = ["No", "Yes"]


async def ask(context, form):
    print("asked:", form.message)
    return types.ElicitResult(action="accept", content={"answer": answers.pop(0)})


async def main():
    server = StdioServerParameters(command=sys.argv[1], args=["mcp", "serve", "--agent", "agent.yaml"], env=dict(os.environ))
    async with Client(stdio_client(server), elicitation_callback=ask) as client:
        while answers:
            result = await client.call_tool("Edit", {"file_path": "app/a.txt", "old_string": "one", "new_string": "two"})
            with open("app/a.txt") as file:
                print("error:", result.is_error, "file:", file.read())


asyncio.run(main())
