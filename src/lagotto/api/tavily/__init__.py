"""Tavily's API. Only this package knows how it joins passages, writes dates and charges credits."""
