"""Tavily's requests and responses, one file an endpoint. Every door derives its arguments from these.

Requests are pydantic models. Responses are typed dictionaries: they cost nothing to build, and they are
what Tavily's Python client returns.
"""
