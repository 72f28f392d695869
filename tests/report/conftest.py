import pytest

from slackwater import write_results


@pytest.fixture
def open_report(browser, tmp_path):
    """Any error in the console, or request beyond the file itself, fails the test."""
    context = browser.new_context(timezone_id="Asia/Kathmandu", offline=True)
    page, problems = context.new_page(), []
    url = (tmp_path / "report.html").as_uri()
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda request: request.url == url or problems.append(request.url))

    def open_report(results, write=write_results):
        write(results, tmp_path)
        page.goto(url)
        return page

    yield open_report
    context.close()
    assert problems == []
