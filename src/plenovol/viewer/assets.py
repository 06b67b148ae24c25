"""The viewer's own files, which build on the player's."""

from pathlib import Path

from plenovol.fields.player.assets import player_style

PAGE = Path(__file__).with_name("page")


def viewer_style() -> str:
    return player_style() + (PAGE / "viewer.css").read_text("utf-8")
