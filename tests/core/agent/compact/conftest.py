import pytest


@pytest.fixture
def compact(melian, model):
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": "compact"}]})
    return melian
