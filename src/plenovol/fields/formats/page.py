"""A light field as one web page that needs no server and no network."""

import json
from base64 import b64encode
from pathlib import Path

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.fields.output import Output
from plenovol.fields.player.assets import PAGE, joined_script, player_style
from plenovol.fields.player.wire import check_fits, finished_field

_TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="plenovol page, version 1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<title>Light field</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body class="plenovol-page">
<noscript>This light field needs JavaScript: save the file, and open it in a browser.</noscript>
<script type="application/json" id="messages">{messages}</script>
<script type="module">{script}</script>
</html>
"""


def check_output(output: Output) -> None:
    try:
        check_fits(output.contents.shape)
    except InputError as error:
        raise output.refuse(str(error)) from None


def write_page(field: LightField, path: Path, aperture: float = 0.0) -> None:
    """The page opens with `aperture`, from 0 to 1."""
    messages = [(header, b64encode(payload).decode()) for header, payload in finished_field(field, aperture)]
    text = json.dumps(messages, allow_nan=False).replace("<", r"\u003c")  # No text can end the script.
    script = joined_script(PAGE / "standalone.js")
    path.write_text(_TEMPLATE.format(style=player_style(), messages=text, script=script), "utf-8")
