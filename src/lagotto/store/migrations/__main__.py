from pathlib import Path

from lagotto.store.migrations import fresh_sqlite

Path(__file__).with_name("fresh_sqlite.sql").write_text(fresh_sqlite())
