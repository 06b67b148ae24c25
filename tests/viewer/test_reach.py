"""By keyboard alone, by screen reader, and on a phone."""

import os
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from display_props import lopsided
from viewer_page import at, control, opened, picture, press, settings_in

import plenovol as pv

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
PHONE = {"width": 390, "height": 780, "has_touch": True, "is_mobile": True}
FOCUSED = "() => document.activeElement.ariaLabel ?? document.activeElement.textContent"


def violations(page):
    if not AXE.exists():
        (pytest.fail if os.environ.get("PLENOVOL_REQUIRE_BROWSER") else pytest.skip)("axe-core is missing: run npm ci")
    page.evaluate(AXE.read_text("utf-8") + ";0")
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(rule["id"], node["html"][:150]) for rule in found for node in rule["nodes"]]


def everything(serve):
    labels = pv.Volume((lopsided() > 0.9).astype(np.uint8), np.eye(4))
    return serve(
        pv.Volume(lopsided(), np.eye(4)), labels=labels, keyframes=[{"time": 1, "azimuth": 30}], method="direct"
    )


def test_the_checker_finds_nothing_in_the_viewer_or_the_exported_page(page, serve, tmp_path):
    opened(page, everything(serve))
    press(page, "Save recipe")
    page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true })")
    page.wait_for_selector(".toast[data-kind=done]")
    assert violations(page) == []
    page.evaluate("document.querySelector('.icon').ariaLabel = document.querySelector('.icon').title = ''")
    assert [rule for rule, _ in violations(page)] == ["button-name"]
    page.goto(pv.save(pv.render(lopsided(), grid=2, size=32), tmp_path / "field.html").as_uri())
    picture(page)
    assert violations(page) == []


def test_the_keyboard_reaches_everything_and_is_never_trapped(page, serve):
    recipe = opened(page, serve(pv.Volume(lopsided(), np.eye(4)), baseline=4))
    field, names = pv.render(recipe()), []
    while "Reset all" not in names:
        page.keyboard.press("Tab")
        names.append(page.evaluate(FOCUSED))
        assert len(names) < 100
    for start in "The light field", "Look from posterior", "Point of view", "Transfer function", "Opacity", "Crop left":
        assert any(name.startswith(start) for name in names)

    page.focus(".pad")
    for key in "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowDown":
        page.keyboard.press(key)
    assert np.array_equal(picture(page), field.views[2, 0])
    press(page, "Split")
    picture(page)
    page.press(".pad", "ArrowUp")
    page.wait_for_selector("text=View (1, 0)")

    page.press("[data-side=posterior]", "Enter")
    assert recipe().camera.axes[2] == pytest.approx((0, 1, 0)) and page.evaluate(FOCUSED) == "Look from posterior"
    page.press(".surface", "ArrowRight")
    assert page.evaluate("getComputedStyle(document.activeElement, '::after').borderTopWidth") == "2px"

    for key in "Enter", "ArrowUp", "ArrowRight", "PageDown", "Delete":
        page.press(".transfer canvas", key)
    first, (value, *_, opacity) = settings_in(page).layers[0].look.points
    assert first[0] == 0.3 and 0.5 < value < 0.52 and 0.3 < opacity < 0.35

    page.press(".menu summary", "Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    assert not page.locator(".menu[open]").count() and page.evaluate(FOCUSED) == "Export"


def test_no_letter_of_the_marker_hides_its_opposite(page, serve):
    opened(page, serve(pv.Volume(lopsided(), np.eye(4))))
    for side in "posterior", "anterior", "left", "right", "superior", "inferior":
        page.mouse.click(*at(page, 0.5, 0.5, f"[data-side={side}] circle"))
        picture(page)
        assert page.locator(".behind").count() == 1
        assert not page.locator(f".behind[data-side={side}]").count()


def overprinted(page):
    """Controls that are on show and cross each other, or the window's side."""
    boxes = page.evaluate("""() => [...document.querySelectorAll(
        ':is(.actions, .lens, footer, aside) :is(button, input, select, output, .row > span, .hint), footer > *'
      )].filter((node) => node.checkVisibility() && !node.closest('.pair, .labels'))
      .map((node) => [node.closest('aside') ? 'aside' : 'main',
        node.outerHTML.slice(0, 80), node.getBoundingClientRect().toJSON()])""")
    crossing = [
        (first[1], second[1])
        for first, second in combinations(boxes, 2)
        if first[0] == second[0]
        and min(first[2]["right"], second[2]["right"]) > max(first[2]["left"], second[2]["left"]) + 1
        and min(first[2]["bottom"], second[2]["bottom"]) > max(first[2]["top"], second[2]["top"]) + 1
    ]
    return crossing + [text for _, text, box in boxes if box["right"] > page.viewport_size["width"]]


def test_on_a_phone_the_panel_folds_away_and_a_pinch_zooms(new_page, serve):
    page = new_page(**PHONE)
    opened(page, everything(serve))
    assert page.locator(".picture").bounding_box()["width"] == 390 and not page.locator("aside").is_visible()
    before, (x, y), touch = settings_in(page), at(page, 0.5, 0.5), page.context.new_cdp_session(page)
    for kind, reach in ("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", None):
        fingers = [{"x": x + side * reach, "y": y} for side in (-1, 1)] if reach else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    camera = settings_in(page).camera
    assert camera.fov == pytest.approx(before.camera.fov / 2, 0.02)
    assert np.subtract(camera.position, camera.target) == pytest.approx(
        np.subtract(before.camera.position, before.camera.target)
    )

    page.get_by_role("button", name="Settings").tap()
    control(page, "Find a label").wait_for()
    assert page.locator(".picture").bounding_box()["width"] > 240
    for width in 320, 390, 519, 780:
        page.set_viewport_size({"width": width, "height": 780})
        assert overprinted(page) == []


def test_the_page_of_a_micrograph_on_a_phone(new_page, tmp_path):
    cells = pv.Volume(lopsided(), np.diag([0.001, 0.001, 0.001, 1]), anatomical=False)
    field, page = pv.render(cells, grid=3, size=48, baseline=0.004), new_page(**PHONE)
    page.goto(pv.save(field, tmp_path / "cells.html").as_uri())
    before = picture(page)
    hint = page.get_by_text("Drag to look around")
    assert (
        hint.is_visible() and hint.evaluate("(node) => node.scrollWidth <= node.clientWidth") and not overprinted(page)
    )
    assert {letter[1:] for letter in page.locator(".marker text").all_text_contents()} == set("xyz")
    assert page.inner_text(".lens label:has-text('Focus') output") == "0 µm"
    page.press(".surface", "ArrowLeft")
    assert not np.array_equal(picture(page), before)
