"""Who is calling, what they may spend, and what they have spent."""

from lagotto.operations.accounts.accounts import Accounts

__all__ = ["Accounts"]
