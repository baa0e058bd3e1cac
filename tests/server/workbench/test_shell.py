from playwright.sync_api import expect

from pathotyper.server.studies.keys import revoke_key


def test_key_signs_in_by_keyboard_and_no_script_can_read_what_stands_for_it(tabs, user):
    page = tabs.open()
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.insert_text(f" {user.key} ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Biopsies")).to_be_visible()
    assert page.evaluate("document.cookie + localStorage.length + sessionStorage.length") == "00"
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Key")).to_be_visible()


def test_revoked_key_is_sent_back_to_sign_in_and_told_why(tabs, user, embedded):
    page = tabs.open(user.key)
    expect(page.get_by_role("heading", name="Biopsies")).to_be_visible()
    revoke_key(embedded.records, user.key)
    page.evaluate("location.hash = '/?status=failed'")
    page.get_by_label("Key").fill(user.key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    tabs.expect_refusal(401)


def test_closeup_has_the_resolution_of_the_scan(tabs, analysed):
    user, biopsy = analysed
    script = """async (cell) => {
        const { closeup } = await import("/workbench/components/closeup.js");
        const image = closeup(cell, { sideUm: 40 }).querySelector("img");
        await image.decode();
        return image.naturalWidth;
    }"""
    cell = {"biopsy": biopsy, "slide": 0, "scene": 0, "x": 10.5, "y": 300}
    assert tabs.open(user.key).evaluate(script, cell) == 80
