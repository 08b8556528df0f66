"""Has the official OpenAI and Gemini clients embed texts with `mock-llm`."""

import math

import openai
import pytest
from google.genai import errors

from model_clients import OPTIONS, Chat, gemini

DOCUMENTS = [
    "The cat is asleep on the sofa.",
    "The ferry to Bergen leaves at noon.",
    "Invoices are due at the end of the month.",
]
QUESTIONS = ["Where is the cat?", "When does the FERRY go?", "When do I pay my invoices?"]


def openai_client(url):
    # The client decodes base64 only after it has validated, so it cannot be strict here.
    return Chat(url, _strict_response_validation=False).client


def vectors(response):
    assert [item.index for item in response.data] == list(range(len(response.data)))
    return [item.embedding for item in response.data]


def by_floats(url, texts):
    return vectors(Chat(url).client.embeddings.create(model="m", input=texts, encoding_format="float"))


def by_base64(url, texts):
    return vectors(openai_client(url).embeddings.create(model="text-embedding-3-large", input=texts))


def by_azure(url, texts):
    azure = openai.AzureOpenAI(azure_endpoint=url, api_version="2024-10-21", **OPTIONS)
    return vectors(
        azure.embeddings.create(model="mine", input=texts, encoding_format="float", dimensions=256)
    )


def by_gemini(url, texts):
    with gemini(url) as client:
        response = client.models.embed_content(model="gemini-embedding-001", contents=texts)
    return [embedding.values for embedding in response.embeddings]


def dot(first, second):
    return sum(x * y for x, y in zip(first, second, strict=True))


@pytest.mark.parametrize(
    ("embed", "size"), [(by_floats, 1536), (by_base64, 3072), (by_azure, 256), (by_gemini, 3072)]
)
def test_each_question_finds_its_document(embed, size, mock_model):
    documents = embed(mock_model({"text": "Hi"}), DOCUMENTS)
    # Another process gives vectors that fit those of the first.
    questions = embed(mock_model({"text": "Hi"}), QUESTIONS)
    for document, question in zip(documents, questions, strict=True):
        assert len(document) == size
        assert math.hypot(*document) == pytest.approx(1)
        assert max(documents, key=lambda other, question=question: dot(question, other)) == document


def test_base64_holds_the_same_numbers_and_no_reply_is_used_up(mock_model):
    url = mock_model({"text": "Once"})
    client = openai_client(url)
    packed = client.embeddings.with_raw_response.create(model="m", input=DOCUMENTS[0])
    assert isinstance(packed.http_response.json()["data"][0]["embedding"], str)
    assert vectors(packed.parse())[0] == pytest.approx(by_floats(url, DOCUMENTS)[0])
    assert packed.parse().usage.prompt_tokens == 8
    assert client.responses.create(model="m", input="Hi").output_text == "Once"


def test_token_ids_count_as_words(mock_model):
    url = mock_model({"text": "Hi"})
    (question,) = by_floats(url, [11, 12])
    near, far = by_floats(url, [[12, 13, 14], [1, 112, 15]])
    assert dot(question, near) > 0.3 > dot(question, far)


def test_absurd_requests_are_refused(mock_model):
    url = mock_model({"text": "Hi"})
    for request, words in [
        ({"input": "a", "dimensions": 0}, "from 1 to 8192"),
        ({"input": "a", "dimensions": 10**12}, "from 1 to 8192"),
        ({"input": []}, "1 to 2048 texts, and has 0"),
        ({"input": ["a"] * 2049}, "1 to 2048 texts, and has 2049"),
        ({"input": ["a"] * 2048, "dimensions": 8192}, "send fewer texts"),
        ({"input": ["a", ""]}, "item 1 of `input` has no text"),
        ({"input": "a", "encoding_format": "hex"}, "`float` or `base64`"),
    ]:
        with pytest.raises(openai.BadRequestError, match=words):
            openai_client(url).embeddings.create(model="m", **request)
    with gemini(url) as client, pytest.raises(errors.ClientError, match=r"INVALID_ARGUMENT.*1 to 8192"):
        client.models.embed_content(model="m", contents="a", config={"output_dimensionality": -1})
