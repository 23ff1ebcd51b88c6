"""The MCP door, over Streamable HTTP and stdio. The SDK is large, so it loads at the first MCP request."""
