"""What `melian.sdk` offers by name."""

from melian.sdk.channels import Channel, Enclosure, Outgoing, Received
from melian.sdk.chunks import (
    ApprovalChunk,
    CitationChunk,
    DoneChunk,
    ErrorChunk,
    RetractChunk,
    RouteChunk,
    RouterChunk,
    Source,
    SpiritChunk,
    TextChunk,
    ToolCallChunk,
    ToolResultChunk,
)
from melian.sdk.clock import Clock
from melian.sdk.contacts import Contact, Contacts
from melian.sdk.context import Address, Caller, Context, Host, Outcome
from melian.sdk.database import Connection, Database, Row
from melian.sdk.delegation import Models, Subtask, Tier
from melian.sdk.erasing import Erasable, Trace
from melian.sdk.errors import (
    GiveUp,
    LoginNeeded,
    MelianError,
    NeverBegan,
    OutcomeUnknown,
    RetryLater,
    ToolError,
    needing_extra,
    require_extra,
)
from melian.sdk.folders import Folders
from melian.sdk.memory import Hit, Memory, Stored, Trait
from melian.sdk.phrase import Phrase
from melian.sdk.plugin import Effect, Finding, Listing, Plugin, Search, ToolResult
from melian.sdk.replies import Briefing, Draft, Lookup, Opening, Retrieved, Verdict
from melian.sdk.retrying import keep_trying
from melian.sdk.shelves import Shelf
from melian.sdk.vision import Vision
from melian.sdk.wizard import Wizard

__all__ = [
    "Address",
    "ApprovalChunk",
    "Briefing",
    "Caller",
    "Channel",
    "CitationChunk",
    "Clock",
    "Connection",
    "Contact",
    "Contacts",
    "Context",
    "Database",
    "DoneChunk",
    "Draft",
    "Effect",
    "Enclosure",
    "Erasable",
    "ErrorChunk",
    "Finding",
    "Folders",
    "GiveUp",
    "Hit",
    "Host",
    "Listing",
    "LoginNeeded",
    "Lookup",
    "MelianError",
    "Memory",
    "Models",
    "NeverBegan",
    "Opening",
    "Outcome",
    "OutcomeUnknown",
    "Outgoing",
    "Phrase",
    "Plugin",
    "Received",
    "RetractChunk",
    "Retrieved",
    "RetryLater",
    "RouteChunk",
    "RouterChunk",
    "Row",
    "Search",
    "Shelf",
    "Source",
    "SpiritChunk",
    "Stored",
    "Subtask",
    "TextChunk",
    "Tier",
    "ToolCallChunk",
    "ToolError",
    "ToolResult",
    "ToolResultChunk",
    "Trace",
    "Trait",
    "Verdict",
    "Vision",
    "Wizard",
    "keep_trying",
    "needing_extra",
    "require_extra",
]
