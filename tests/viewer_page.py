"""Uses the viewer's page, or an exported one, in a browser. Its canvas has one pixel for each of the library's."""

import json
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import numpy as np
from display_props import pixels

from plenovol.viewer.settings import Settings

SETTLED_PICTURE = """() => {
  const ready = ':is(.player, .viewer:has([data-state="checked"])) [data-settled="true"] canvas';
  return document.querySelector(ready)?.toDataURL();
}"""
KEPT_SETTINGS = """async () => {
  await new Promise(requestAnimationFrame);
  const { shown, scenes } = JSON.parse(sessionStorage.plenovol);
  return JSON.stringify(scenes[shown].settings);
}"""


def decoded(url):
    return pixels(BytesIO(b64decode(url.partition(",")[2])))[..., :3]


def picture(page):
    """Once the eye is at rest, and the picture is checked if there is a renderer."""
    return decoded(page.wait_for_function(SETTLED_PICTURE).json_value())


def settings_in(page):
    return Settings.model_validate_json(page.evaluate(KEPT_SETTINGS))


def opened(page, viewer):
    """Returns the function that gives the recipe of what is on show."""
    page.goto(viewer.address)
    picture(page)

    def recipe():
        picture(page)
        settings = settings_in(page)
        return viewer.studios.of(settings.series).recipe_for(settings)

    return recipe


def saved_paths(page, count=1):
    """Waits for this many files to be announced, and dismisses their messages."""
    page.wait_for_function(f"() => document.querySelectorAll('.toast[data-kind=done]').length >= {count}")
    texts = page.locator(".toast[data-kind=done] span").all_text_contents()
    page.evaluate("document.querySelectorAll('.toast[data-kind=done] .icon').forEach((button) => button.click())")
    return [Path(text.removeprefix("Saved ").partition(", and its")[0]) for text in texts]


def export(page, label):
    page.get_by_text("Export", exact=True).click()
    page.locator(".menu").get_by_text(label).click()


def at(page, x, y, selector=".picture"):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(page, start, end, selector=".picture"):
    page.locator(selector).first.scroll_into_view_if_needed()
    page.mouse.move(*at(page, *start, selector))
    page.mouse.down()
    page.mouse.move(*at(page, *end, selector), steps=2)
    page.mouse.up()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look_from(page, side):
    page.locator(f"[data-side={side}]").click()


def control(page, label):
    return page.locator(f"[aria-label={json.dumps(label, ensure_ascii=False)}]:is(input, select)")


def enter(page, label, text):
    control(page, label).fill(text)
    control(page, label).press("Enter")


def unfold(page, title):
    page.locator("aside details:not([open]) > summary", has_text=title).click()


def differ(first, second):
    return np.abs(first.astype(int) - second).max()
