from tests.plugins.lights.conftest import cloud, melian, network

__all__ = ["cloud", "melian", "network"]
