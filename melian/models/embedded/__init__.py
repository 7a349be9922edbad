"""The model that runs on the owner's machine. Importing this is light: the heavy libraries load in other processes."""

from melian.models.embedded.child import Endpoint
from melian.models.embedded.fetching import fetch
from melian.models.embedded.names import find
from melian.models.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer", "Endpoint", "fetch", "find"]
