"""Write docs/settings.md from the settings themselves: `uv run python docs/make_settings.py`."""

from pathlib import Path

from lagotto.settings import Settings

PAGE = Path(__file__).with_name("settings.md")
HEAD = """# Settings

<!-- Made by make_settings.py from src/lagotto/settings.py. -->

Settings are environment variables, or lines of a `.env` file in the working folder. The environment wins,
and an empty value counts as unset. A list is comma-separated. A wrong value stops start-up with one line
naming it.

Every setting can also be given with the prefix `LAGOTTO_`, which wins over the bare name. In the Python API
and `lagotto mcp`, which run inside someone else's program or project, `DATABASE_URL`, `REDIS_URL`, `WORKERS`
and `RENDER` count only with the prefix: there the bare names belong to the host.

| Setting | Default | Meaning |
|---|---|---|
"""


def render() -> str:
    rows = []
    for name, field in Settings.model_fields.items():
        default = None if field.default_factory else field.default
        shown = (
            ""
            if default in (None, [])
            else f"`{str(default).lower() if isinstance(default, bool) else default}`"
        )
        rows.append(f"| `{name.upper()}` | {shown} | {field.description} |\n")
    return HEAD + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
