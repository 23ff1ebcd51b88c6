"""The source that needs no set-up: public engines, asked side by side, with their lists fused.

To add an engine, write a `SearchEngine` in this folder and name it in `registry.ENGINES`.
"""

from lagotto.sources.builtin.source import BuiltinSource

__all__ = ["BuiltinSource"]
