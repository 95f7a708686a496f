import pytest

from tests.survey.factories import make_study


@pytest.fixture
def client(client, researcher):
    client.force_login(researcher)
    return client


@pytest.fixture
def draft(researcher):
    return make_study(researcher, launched=False)


@pytest.fixture
def study(researcher):
    return make_study(researcher, quality_rule={"fastest_seconds": 0})
