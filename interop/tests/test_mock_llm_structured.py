"""Has the official clients parse the structured output of `mock-llm` into Pydantic models."""

import datetime
import enum
import json
import uuid
from typing import Literal

import openai
import pytest
from pydantic import BaseModel, Field, ValidationError

from conftest import mock
from model_clients import Chat, Messages, Responses, gemini

QUESTION = [{"role": "user", "content": 'To "Oslo"'}]


class Mode(enum.Enum):
    TRAIN = "train"
    FERRY = "ferry"


class Stop(BaseModel):
    city: str
    code: str = Field(pattern=r"^[A-Z]{3}-\d+$")
    day: datetime.date
    note: str | None = None


class Trip(BaseModel):
    id: uuid.UUID
    kind: Literal["trip"]
    mode: Mode
    leaves: datetime.datetime
    stops: list[Stop] = Field(min_length=2)
    home: Stop | None = Field(None, description="Where it began")
    seats: int = Field(ge=10, le=20)
    share: float = Field(ge=0, le=0.5)
    label: str = Field(max_length=3)
    booked: bool
    price: int | str


class Folder(BaseModel):
    name: str
    folders: list["Folder"]
    readme: "Document | None"


class Document(BaseModel):
    title: str
    folder: Folder


class Answer(BaseModel):
    city: str
    days: int


def chat(url, model):
    completion = Chat(url).api.parse(model="m", messages=QUESTION, response_format=model)
    return completion.choices[0].message.parsed


def chat_stream(url, model):
    with Chat(url).api.stream(model="m", messages=QUESTION, response_format=model) as stream:
        return stream.get_final_completion().choices[0].message.parsed


def chat_tool(url, model):
    tool = openai.pydantic_function_tool(model, name="answer")
    choice = {"type": "function", "function": {"name": "answer"}}
    completion = Chat(url).api.parse(model="m", messages=QUESTION, tools=[tool], tool_choice=choice)
    return completion.choices[0].message.tool_calls[0].function.parsed_arguments


def responses(url, model):
    return Responses(url).api.parse(model="m", input=QUESTION, text_format=model).output_parsed


def responses_stream(url, model):
    with Responses(url).api.stream(model="m", input=QUESTION, text_format=model) as stream:
        return stream.get_final_response().output_parsed


def responses_tool(url, model):
    tools = [openai.pydantic_function_tool(model)]
    response = Responses(url).api.parse(model="m", input=QUESTION, tools=tools, tool_choice="required")
    return response.output[0].parsed_arguments


def messages(url, model):
    message = Messages(url).api.parse(model="m", max_tokens=9, messages=QUESTION, output_format=model)
    return message.parsed_output


def messages_stream(url, model):
    with Messages(url).api.stream(
        model="m", max_tokens=9, messages=QUESTION, output_format=model
    ) as stream:
        return stream.get_final_message().parsed_output


def messages_tool(url, model):
    client = Messages(url)
    request = client.request(QUESTION) | {"tool_choice": {"type": "tool", "name": "answer"}}
    request["tools"].append({"name": "answer", "input_schema": model.model_json_schema()})
    ((_, name, arguments),) = client.read(client.accumulate(request)).calls
    assert name == "answer"
    return model.model_validate(arguments)


def generate(url, **config):
    with gemini(url) as client:
        return client.models.generate_content(model="m", contents=QUESTION[0]["content"], config=config)


def gemini_schema(url, model):
    return generate(url, response_mime_type="application/json", response_schema=model).parsed


def gemini_json_schema(url, model):
    schema = model.model_json_schema()
    response = generate(url, response_mime_type="application/json", response_json_schema=schema)
    return model.model_validate(response.parsed)


def gemini_tool(url, model):
    declaration = {"name": "answer", "parameters_json_schema": model.model_json_schema()}
    response = generate(
        url,
        tools=[{"function_declarations": [{"name": "forecast"}, declaration]}],
        tool_config={"function_calling_config": {"mode": "ANY", "allowed_function_names": ["answer"]}},
    )
    return model.model_validate(response.function_calls[0].args)


every_way = pytest.mark.parametrize(
    "parse",
    [
        *(chat, chat_stream, chat_tool),
        *(responses, responses_stream, responses_tool),
        *(messages, messages_stream, messages_tool),
        *(gemini_schema, gemini_json_schema, gemini_tool),
    ],
)


@every_way
def test_prose_is_put_into_a_value_that_the_model_accepts(parse):
    with mock("--text", "Bergen", command="mock-llm") as url:
        trip, folder = parse(url, Trip), parse(url, Folder)
    assert (trip.stops[0].note, trip.home.city, trip.label, trip.seats) == (
        "Bergen",
        "Bergen",
        "Ber",
        10,
    )
    assert folder.name == "Bergen"


@every_way
def test_the_script_gives_the_json(parse, mock_model):
    url = mock_model(
        {"when": {"wants_json": False}, "text": "Not this one."},
        {"json": {"city": "{{user_text}}", "days": 3}},
        {"text": '{"city": "Bergen", "days": 4}'},
    )
    assert parse(url, Answer) == Answer(city='To "Oslo"', days=3)
    assert parse(url, Answer) == Answer(city="Bergen", days=4)


@pytest.mark.parametrize("parse", [chat, responses, messages])
def test_the_script_can_break_the_format(parse, mock_model):
    replies = [{"json": {"city": "Oslo"}}, {"text": '{"city": "Os'}, {"chunks": ["I will not."]}]
    url = mock_model(*replies)
    for _ in replies:
        with pytest.raises(ValidationError):
            parse(url, Answer)


def test_json_with_no_schema_is_an_object(mock_model):
    url = mock_model({"text": "Hi", "times": "always"})
    client, any_object = Chat(url), {"type": "json_object"}
    texts = [
        client.read(client.api.create(model="m", messages=QUESTION, response_format=any_object)).text,
        Responses(url).api.create(model="m", input="Hi", text={"format": any_object}).output_text,
        generate(url, response_mime_type="application/json").text,
    ]
    assert [json.loads(text) for text in texts] == [{"text": "Hi"}] * 3


def test_gemini_gives_a_bare_enum_and_a_list(mock_model):
    url = mock_model({"text": "Ferry"}, {"json": "ferry"}, {"text": "Hi", "times": 2})
    texts = [
        generate(url, response_mime_type="text/x.enum", response_schema=Mode).text for _ in range(3)
    ]
    assert texts == ["ferry", "ferry", "train"]
    assert gemini_schema(url, list[Answer]) == [Answer(city="Hi", days=1)]


def test_a_schema_that_never_ends_is_a_gap_in_the_script(mock_model):
    class Endless(BaseModel):
        next: "Endless"

    with pytest.raises(openai.BadRequestError, match="only an endless one; give reply 1 a `json`"):
        chat(mock_model({"text": "Hi"}), Endless)
