"""Tavily's requests and responses, one file an endpoint.

Requests are pydantic models. Responses are typed dictionaries: they cost nothing to build, and they are
what Tavily's Python client returns.
"""
