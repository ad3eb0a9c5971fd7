"""Questions to many videos, follow-ups, schemas and search, through a real gateway with scripted models."""

import io
import json
from dataclasses import replace

import pytest
from PIL import Image

from tests.scripted.engine import text_of
from tests.scripted.gateway import colour_film, running_gateway, search_then_answer
from tests.scripted.reading import intent
from videoevolve import Client
from videoevolve.core.answering.intent import Reach, TurnLink
from videoevolve.core.answering.library.videos import LibraryVideo, named_in
from videoevolve.core.errors import InputError, NotFound, TooLarge
from videoevolve.core.retrieval.answers import ChatTurn, CitedSpan
from videoevolve.library.searches import as_query_picture

SAID = {
    "harbour tour 1": ("red", {5: "The ferry costs nine euros.", 50: "Two dolphins swim beside the boat."}),
    "railway": ("green", {5: "The train costs four euros.", 50: "The dolphin is on the railway's badge."}),
    "orchard": ("blue", {5: "Mira planted pears. A late frost killed the pears.", 50: "The universe is large."}),
}


def add_videos(client, folder, said=SAID):
    for name, (colour, lines) in said.items():
        cues = (
            f"{n}\n00:00:{at:02},000 --> 00:00:{at + 4:02},000\n{text}\n"
            for n, (at, text) in enumerate(lines.items(), 1)
        )
        (folder / f"{name}.srt").write_text("\n".join(cues))
        client.add(colour_film(folder / f"{name}.mp4", (colour, colour)))


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conversation")
    with running_gateway(folder / "home", retrieval={"policy": "guided"}) as gateway, Client(gateway.url) as client:
        add_videos(client, folder)

        def ask(text, *, history=(), videos=None, meaning=None, **parts):
            gateway.embedding.intents[text] = replace(meaning or intent(), **parts)
            return client.ask_library(text, videos=videos, history=history)

        gateway.client, gateway.ask = client, ask
        yield gateway


def cited_names(answer):
    return [each.video_name.removesuffix(".mp4") for each in answer.citations]


def test_the_video_that_has_the_answer_gives_it(guided):
    answer = guided.ask("What does the train cost?")
    assert "four euros" in answer.answer and cited_names(answer) == ["railway"]
    assert answer.video_id == answer.citations[0].video_id == guided.client.video("railway").id
    assert [step.index for step in answer.steps] == list(range(1, len(answer.steps) + 1))
    assert guided.ask("Who painted the cathedral ceiling?").abstained


def test_only_the_chosen_or_named_videos_are_asked(guided):
    assert guided.ask("What does the train cost?", videos=["orchard", "harbour tour 1"]).video_id != (
        guided.client.video("railway").id
    )
    assert cited_names(guided.ask("In harbour_tour_01, what costs euros?")) == ["harbour tour 1"]
    with pytest.raises(NotFound):
        guided.ask("What does it cost?", videos=["absent"])
    assert guided.http.post("/v1/query", json={"question": "What does it cost?", "videos": []}).status_code == 400


@pytest.mark.parametrize(
    ("topic", "names"), [("dolphins", {"harbour tour 1", "railway"}), ("pears", {"orchard"}), ("university", set())]
)
def test_the_videos_that_mention_a_word_are_listed_and_no_others(guided, topic, names):
    answer = guided.ask(f"Which videos mention {topic}?", reach=Reach(said=1.0), topic=topic)
    assert not answer.abstained and set(cited_names(answer)) == names
    assert {name for name in SAID if name in answer.answer} == names


def test_a_negated_list_has_the_other_videos(guided):
    def ask(topic, reach):
        return guided.ask(f"Which videos lack {topic}?", reach=reach, topic=topic, absence=0.9)

    assert ask("dolphins", Reach(said=1.0)).answer == "1 video does not mention “dolphins”:\norchard.mp4"
    assert ask("a dog", Reach(shown=1.0)).abstained


def test_a_pronoun_is_no_word_to_list_videos_by(guided):
    assert guided.ask("Which videos mention it?", reach=Reach(said=1.0), topic="it").abstained


def test_memories_without_a_transcript_deny_no_mention(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDEOEVOLVE_WRITER__SEARCHABLE_TRANSCRIPT", "false")
    with running_gateway(tmp_path / "home") as gateway:
        question = "Which videos mention the ferry?"
        gateway.embedding.intents[question] = replace(intent(), reach=Reach(said=1.0), topic="the ferry")
        with Client(gateway.url) as client:
            add_videos(client, tmp_path)
            answer = client.ask_library(question)
    assert answer.abstained and "searchable transcript" in answer.notices[0]


def test_a_topic_that_is_also_a_name_stays_the_topic(tmp_path):
    said = {
        "Apollo 11": ("red", {5: "Apollo 11 landed in July.", 50: "The crew slept."}),
        "monday": ("green", {5: "Apollo 11 was watched by all.", 50: "The budget is nine euros."}),
        "friday": ("blue", {5: "Mira planted pears.", 50: "The budget is four euros."}),
        "budget": ("cyan", {5: "Two dolphins swim."}),
    }
    with running_gateway(tmp_path / "home", retrieval={"policy": "guided"}) as gateway, Client(gateway.url) as client:
        add_videos(client, tmp_path, said)

        def ask(text, **parts):
            gateway.embedding.intents[text] = replace(intent(), **parts)
            return client.ask_library(text)

        listing = ask("Which videos mention Apollo 11?", reach=Reach(said=1.0), topic="Apollo 11")
        assert set(cited_names(listing)) == {"Apollo 11", "monday"}
        assert "July" in ask("When did Apollo 11 land?", topic="Apollo 11 land").answer
        for question in ("Compare monday and friday on the budget", "Compare what they say of the budget"):
            compared = ask(question, reach=Reach(compare=1.0), topic="the budget")
            assert not compared.abstained and "nine euros" in compared.answer and "four euros" in compared.answer
            assert set(cited_names(compared)) == {"monday", "friday"}


def test_the_videos_that_show_a_thing_are_listed(guided):
    guided.embedding.objects["green"] = ("dog",)
    guided.embedding.intents["Can you see a dog?"] = intent("yes_no", "seen", subject="a dog")
    assert cited_names(guided.ask("Which videos show a dog?", reach=Reach(shown=1.0), topic="a dog")) == ["railway"]


@pytest.mark.parametrize(
    ("question", "topic"),
    [("Compare what costs euros in railway and harbour tour 1", "costs euros"), ("Ferry or train?", "ferry and train")],
)
def test_a_comparison_cites_both_sides(guided, question, topic):
    answer = guided.ask(question, reach=Reach(compare=1.0), topic=topic)
    assert not answer.abstained and "nine euros" in answer.answer and "four euros" in answer.answer
    assert set(cited_names(answer)[:2]) == {"harbour tour 1", "railway"}
    assert len({each.id for each in answer.citations}) == len(answer.citations)


def test_a_question_with_no_topic_asks_for_a_video(guided):
    answer = guided.ask("Summarise.", meaning=intent("content"))
    assert answer.abstained and "Name one" in answer.answer


def test_a_follow_up_stays_with_the_last_answer_and_a_new_subject_does_not(guided):
    first = guided.ask("What does the train cost?")
    history = [first.as_turn("What does the train cost?")]
    guided.embedding.short_answers.clear()
    assert cited_names(guided.ask("Who planted pears?", history=history)) == ["orchard"]
    ferry = [guided.ask("What does the ferry cost?").as_turn("What does the ferry cost?")]
    for turns, name in ((history, "railway"), (ferry, "harbour tour 1")):
        assert cited_names(guided.ask("It costs euros?", history=turns, link=TurnLink(same=1.0)))[0] == name


def test_and_then_goes_on_from_the_cited_moment(guided):
    orchard = guided.client.video("orchard").id

    def then(*history):
        return guided.ask("And then?", videos=["orchard"], history=history, link=TurnLink(next=1.0))

    guided.embedding.intents.clear()
    after = then(ChatTurn("Where?", "Here.", (CitedSpan(40, 45, orchard),)))
    assert not after.abstained and 45 <= after.citations[0].start <= 55
    assert "nothing beyond" in then(ChatTurn("Where?", "Here.", (CitedSpan(58, 60, orchard),))).answer
    assert "earlier question" in then().answer


def test_a_whole_answer_can_be_sent_back_as_history(guided):
    first = guided.http.post("/v1/query", json={"question": "What does the train cost?"}).json()
    guided.embedding.intents["It costs euros?"] = replace(intent(), link=TurnLink(same=1.0))
    body = {"question": "It costs euros?", "history": [first | {"question": "What does the train cost?"}]}
    assert guided.http.post("/v1/query", json=body).json()["video_id"] == first["video_id"]
    body["history"] = [{"question": "Why?", "citations": [{"start": 9, "end": 2}]}]
    assert guided.http.post("/v1/query", json=body).status_code == 400
    with pytest.raises(TooLarge):
        guided.ask("Why?", history=[ChatTurn("What?")] * 101)
    with pytest.raises(InputError, match="as_turn"):
        guided.ask("Why?", history=["What does the train cost?"])
    with pytest.raises(InputError, match="no words"):
        guided.ask("???")


def test_search_groups_by_video_finds_names_and_takes_a_phrase(guided):
    result = guided.client.search("euros")
    assert sorted(place for group in result.videos for place in group.hits) == list(range(len(result.hits)))
    assert all(result.hits[place].video_id == group.video_id for group in result.videos for place in group.hits)
    named = guided.client.search("Harbour tour").videos[0]
    assert (named.name, named.name_matches) == ("harbour tour 1.mp4", True)
    assert [hit.text for hit in guided.client.search('"costs four"').hits] == ["The train costs four euros."]
    assert not guided.client.search('"four costs"').hits


def test_a_hit_has_one_of_several_phrases_and_those_with_all_come_first(guided):
    hits = guided.client.search('"euros" "the train"').hits
    assert hits[0].text == "The train costs four euros."
    assert all("euros" in hit.text or "the train" in hit.text.lower() for hit in hits)


def test_a_16_bit_grey_picture_keeps_its_shades():
    Image.new("I;16", (64, 64), 0x4000).save(png := io.BytesIO(), "PNG")
    assert Image.open(io.BytesIO(as_query_picture(png.getvalue()))).getpixel((9, 9)) == (0x40, 0x40, 0x40)


def test_search_takes_a_picture(guided, tmp_path):
    Image.new("RGBA", (300, 200), (0, 0, 255, 255)).save(path := tmp_path / "blue.png")
    result = guided.client.search_picture(path, top_k=2)
    assert result.videos[0].name == "orchard.mp4" and not result.weak
    assert guided.client.search_picture(path, "railway").weak
    Image.new("1", (20_000, 20_000)).save(huge := io.BytesIO(), "PNG")
    with pytest.raises(TooLarge):
        guided.client.search_picture(huge.getvalue())
    for broken in (b"not a picture", path.read_bytes()[:80]):
        with pytest.raises(InputError, match="cannot be read"):
            guided.client.search_picture(broken)


def test_the_small_model_refuses_a_schema(guided):
    with pytest.raises(InputError, match="served model"):
        guided.client.ask("railway", "What does it cost?", schema={"type": "object"})


def test_the_agent_is_told_the_earlier_turns_and_fills_a_schema(gateway, tmp_path):
    schema = {"type": "object", "properties": {"thing": {"type": "string"}}, "required": ["thing"]}
    seen, replies = [], ['{"thing": "train"}', '{"thing": "submarine"}', '{"other": 1}']

    def model(prompt):
        seen.append(text_of(prompt.messages))
        return replies.pop(0) if json.loads(prompt.constraint.schema) == schema else search_then_answer(prompt)

    gateway.engine.reply = model
    with Client(gateway.url) as client:
        add_videos(client, tmp_path)
        history = [ChatTurn("Where is the ferry?", "In port.")]
        answer = client.ask_library("What does the [train] cost?", schema=schema, history=history)
        assert (answer.policy, answer.data, cited_names(answer)) == ("agent", {"thing": "train"}, ["railway"])
        assert 'Earlier question: "Where is the ferry?" Answer: "In port."' in seen[0]
        for _ in range(2):  # an invented value, then a reply that does not fit
            answer = client.ask("railway", "What does the [train] cost?", schema=schema)
            assert answer.abstained and answer.data is None
        for bad, cause in (({"type": "thing"}, "not valid"), ({"$ref": "other.json"}, "its own parts")):
            with pytest.raises(InputError, match=cause):
                client.ask("railway", "What does the [train] cost?", schema=bad)


@pytest.mark.parametrize(
    ("question", "names", "rest"),
    [
        ("What is the budget?", [], "What is the budget?"),
        ("Who speaks in budget.mp4?", ["budget.mp4"], "Who speaks in the video?"),
        ("What is Lesson 1.2 about?", ["lesson_1.2.mkv"], "What is the video about?"),
        ("What is lesson 12 about?", [], "What is lesson 12 about?"),
    ],
)
def test_a_name_counts_only_where_it_cannot_be_a_topic(question, names, rest):
    videos = [LibraryVideo(name, name, "") for name in ("budget.mp4", "lesson 1.mp3", "lesson_1.2.mkv")]
    found, text = named_in(question, videos)
    assert ([video.name for video in found], text) == (names, rest)
