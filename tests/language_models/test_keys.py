"""Which secrets go to which server."""

import pytest

from tests.language_models.mock_server import error, honest
from tests.language_models.served import KEY, predict

FOR_OPENAI = {
    "OPENAI_API_KEY": KEY,
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_ORG_ID": "secret-org",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Team: secret-team\nUser-Agent: secret-agent",
}


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in (FOR_OPENAI | {"MINE": "key-of-my-own", "BLANK": " "}).items():
        monkeypatch.setenv(name, value)


def headers(url, key_env=None):
    """Nothing is sent."""
    from aeae.inference.connection import Credentials

    return Credentials(url, key_env).headers


@pytest.mark.parametrize(
    ("flags", "sent"), [([], None), (["--key-env", "MINE"], "Bearer key-of-my-own")]
)
def test_another_server_gets_nothing_that_is_meant_for_openai(flags, sent, server):
    predict(server, *flags).ok()
    assert server.keys == {sent}
    assert "secret" not in " ".join(server.headers)


@pytest.mark.parametrize("host", ["api.openai.com", "eu.api.openai.com", "API.OpenAI.com:443"])
def test_openai_gets_its_key_and_ids(host):
    ids = {"OpenAI-Organization": "secret-org", "OpenAI-Project": "secret-project"}
    assert headers(f"https://{host}/v1") == ids | {"Authorization": f"Bearer {KEY}"}
    assert headers(f"https://{host}/v1", "MINE") == ids | {"Authorization": "Bearer key-of-my-own"}


@pytest.mark.parametrize(
    "url",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example/v1",
        "https://api.openai.com@mine.example/v1",
        "https://mine.example/api.openai.com",
        "https://myapi.openai.com/v1",
        "https://other.api.openai.com/v1",
        "https://api-openai.com/v1",
        "https://ap\u0131.openai.com/v1",
    ],
)
def test_a_look_alike_gets_nothing(url):
    assert headers(url) == {}


@pytest.mark.parametrize(
    ("name", "phrase"), [("ABSENT", "ABSENT"), ("BLANK", "BLANK"), ("", "name"), (KEY, "name")]
)
def test_a_variable_without_a_key_is_refused(name, phrase, server):
    predict(server, "--key-env", name).refused(phrase, "unset or empty")
    assert not server.requests


def test_a_401_names_the_flag_and_never_shows_the_key(server):
    server.respond = lambda *_: error(401, "key-of-my-own is wrong")
    predict(server).refused("No key was sent", "--key-env NAME")
    outcome = predict(server, "--key-env", "MINE").refused("[the key] is wrong", "Check MINE")
    assert "key-of-my-own" not in outcome.err
    server.respond = honest
    predict(server, "--key-env", "MINE").ok()
