"""The API dialects: other products' wire shapes and credits, to and from our own types.

A dialect knows nothing of HTTP servers, MCP or terminals, so every door can use it.
"""
