"""The only code that touches a caller's URL. Every connection passes the gate."""
