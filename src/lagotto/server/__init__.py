"""The HTTP doors, REST and MCP. They parse, authorise and translate errors; the engine does the work."""
