"""Asking about one video on the page."""

import json

from playwright.sync_api import expect

from tests.scripted.browsers import ask, press


def test_the_thread_survives_a_reload_and_is_sent_as_history(page, stocked):
    page.goto(stocked.url(stocked.talk))
    ask(page, "What does the [walrus] say?")
    page.reload()
    expect(page.locator(".answer")).to_have_text("There it is.")
    with page.expect_request("**/query") as request:
        ask(page, "And the [ferry]?")
    (earlier,) = request.value.post_data_json["history"]
    (citation,) = earlier.pop("citations")
    assert earlier == {"question": "What does the [walrus] say?", "answer": "There it is.", "abstained": False}
    assert citation["video_id"] == stocked.talk and citation["start"] <= 41 < citation["end"]
    press(page, "Clear")
    page.get_by_role("dialog").get_by_role("button", name="Clear").click()
    expect(page.locator("article")).to_have_count(0)


def test_what_cannot_be_asked_is_refused_and_hidden_options_do_not_apply(page, stocked):
    page.goto(stocked.url(stocked.talk))
    question, refusal = page.get_by_role("textbox", name="Question"), page.locator(".refusal")
    for text in ("   ", "word " * 940):
        question.fill(text)
        press(page, "Ask")
    expect(refusal).to_have_text("That is 4,699 characters. A question may have 4,000.")
    press(page, "Options")
    page.get_by_label("Answers to choose from").fill("Red, Blue")
    question.fill("Which colour?")
    press(page, "Ask")
    expect(refusal).to_contain_text("each on a line of its own")
    expect(page.locator("article")).to_have_count(0)

    page.get_by_label("Answers to choose from").fill("Red\nBlue")
    expect(ask(page, "Which colour?").locator(".answer")).to_have_text("B. There it is.")
    page.get_by_label("Answers to choose from").fill("Red\nBlue")
    press(page, "Options")
    question.fill("What does the [walrus] say?")
    page.get_by_role("button", name="Ask", exact=True).dblclick()
    expect(page.locator(".answer")).to_have_text(["There it is.", "B. There it is."])
    expect(page.locator("article")).to_have_count(2)


def test_confidence_and_abstention_are_stated_and_a_broken_answer_can_be_retried(page, stocked):
    answer = stocked.gateway.http.ask(stocked.talk, {"question": "The [walrus]?"}).json()
    frame = answer["citations"][0] | {"type": "frame", "source": "description", "text": "", "speaker": ""}
    sure = answer | {"confidence": 0.934, "calibrated": True, "citations": [frame]}
    replies = [sure, answer | {"abstained": True, "answer": "Not said."}]

    def reply(route):
        body = f"event: answer\ndata: {json.dumps(replies.pop(0))}\n\n" if replies else ": working\n\n"
        route.fulfill(body=body, content_type="text/event-stream")

    page.route("**/query", reply)
    page.goto(stocked.url(stocked.talk))
    expect(ask(page, "One?").locator(".badge")).to_have_text("High confidence · 93%")
    expect(page.locator("article .moment small")).to_have_text("The picture at this time")
    turn = ask(page, "Two?")
    expect(turn.locator(".badge")).to_have_text("No answer")
    expect(turn.locator(".moment")).to_be_hidden()
    page.keyboard.type("The [ferry]?\n")
    expect(turn).to_contain_text("The connection broke")
    page.unroute_all()
    press(page, "Try again")
    expect(turn.locator(".moment")).to_contain_text("ferry")


def test_a_phone_reaches_everything_and_a_screen_reader_finds_every_control_named(page, stocked):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(stocked.url(stocked.talk))
    for number in range(3):
        ask(page, f"{'long' * 50} [walrus] {number}?")
    assert page.locator("#timeline").bounding_box()["height"] >= 32
    devtools = page.context.new_cdp_session(page)
    controls = {"button", "link", "textbox", "searchbox", "combobox", "checkbox", "slider", "tab", "tabpanel"}
    for tab in ("Ask", "Transcript", "Notes", "Chapters"):
        page.get_by_role("tab", name=tab).click()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        nodes = devtools.send("Accessibility.getFullAXTree")["nodes"]
        named = [node["name"]["value"] for node in nodes if node.get("role", {}).get("value") in controls]
        assert len(named) > 10 and all(named)
    expect(page.locator("#chapters .moment").first).to_be_in_viewport()
