from playwright.sync_api import expect

from gatewatch.analysis import analyze_frames
from gatewatch.report import Report
from gatewatch_training.simulator import Scenario, simulate

MARKUP = "</script><img src=x onerror=alert(1)> $script"


def test_the_report_replays_each_alert_and_keeps_names_as_text(page):
    rush = simulate(Scenario(seconds=60, fraud_share=0.3))
    report = Report(rush.site.model_copy(update={"station": MARKUP}))
    frames = rush.frames.transformed(rush.site.cameras[0].to_station)
    for finding in analyze_frames([frames], rush.site, rush.fares):
        report.add(finding)
    page.set_content(report.html())

    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    cards = page.locator("#alerts article")
    assert report.alerts
    expect(cards).to_have_count(len(report.alerts))
    first = min((finding.ruling for finding in report.alerts), key=lambda ruling: ruling.passage.time)
    expect(cards.first).to_contain_text(first.reason)

    expect(cards.first.get_by_role("button")).to_have_text("Pause")
    pictures = set()
    for frame in ("5", "24"):
        cards.first.get_by_role("slider").fill(frame)
        pictures.add(cards.first.locator("canvas").evaluate("canvas => canvas.toDataURL()"))
    assert len(pictures) == 2
    expect(cards.first.get_by_role("button")).to_have_text("Play")
