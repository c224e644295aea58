"""Live sliders in a real JupyterLab."""

import re

from playwright.sync_api import expect

from tools.browser import CHAPTERS, PATIENCE_MS, jupyter_lab, run_in_lab


def test_every_slider_of_the_first_chapter_redraws_its_figure(visit, tmp_path):
    with jupyter_lab(tmp_path) as address:
        page = visit()
        figures = run_in_lab(page, address, CHAPTERS[0])
        assert figures
        for figure in figures:
            picture, numbers = figure.locator("img"), figure.locator(".fusion-readout")
            sliders = figure.get_by_role("slider").all()
            assert sliders
            expect(figure.locator("[role=img]")).to_have_accessible_name(re.compile(r"\w+ \w+"))
            for slider in sliders:
                pixels, source, text = picture.screenshot(), picture.get_attribute("src"), numbers.inner_text()
                slider.press("ArrowRight")
                expect(numbers).not_to_have_text(text, timeout=PATIENCE_MS)
                expect(picture).not_to_have_attribute("src", source)
                assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
                assert picture.screenshot() != pixels
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
        page.close()
