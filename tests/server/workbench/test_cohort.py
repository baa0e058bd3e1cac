import re

from playwright.sync_api import expect


def invented(count):
    """Biopsy n has n hundredths of a percent. One more is not evaluable."""
    items = [
        {"biopsy": f"b{n}", "subject": f"<i>S{n}", "threshold_percent": 0.82, "model_sha256": n < 5}
        | dict.fromkeys(("plasma_percent", "plasma_low_percent", "plasma_high_percent"), n / 100)
        | {"pathotype": "lymphoid" if n >= 82 else "diffuse", "evaluable": n < count}
        for n in range(count + 1)
    ]
    return {"items": items, "measures": ["plasma_percent"], "next_cursor": None}


def test_a_point_opens_its_slide_by_mouse(tabs, analysed):
    user, biopsy_id = analysed
    page = tabs.open(user.key, "/cohort")
    page.get_by_role("application").focus()
    expect(page.locator(".cohort-detail")).to_contain_text("S01 · week 0")
    ring = page.locator(".cohort-ring").bounding_box()
    page.mouse.click(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    expect(page).to_have_url(re.compile(f"#/biopsies/{biopsy_id}"))


def test_keys_walk_through_ten_thousand_biopsies_from_the_threshold(tabs, user):
    page = tabs.open(user.key, "/cohort")
    expect(page.get_by_text("No biopsy has a result")).to_be_visible()
    page.route("**/v1/results?*", lambda route: route.fulfill(json=invented(10_000)))
    page.reload()
    expect(page.get_by_text("differ in their model")).to_be_visible()
    expect(page.locator(".cohort-tallies")).to_contain_text("At or above the threshold9,918")
    page.get_by_role("application").focus()
    for key, subject in ("ArrowRight", 83), ("End", 9999), ("ArrowUp", 81), ("Home", 0):
        page.keyboard.press(key)
        expect(page.locator(".cohort-detail a")).to_have_text(f"<i>S{subject}")
    page.route("**/v1/biopsies/**", lambda route: None)  # the biopsy is not really there
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("#/biopsies/b0$"))
