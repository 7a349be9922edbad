"""The setting that names a model which makes images, for `ctx.host.draw`."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class ImageModel(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    model: str = Field(min_length=1)
    """As LiteLLM names it."""
    api_base: str | None = Field(default=None, pattern=r"^https?://[^/\s]")
    api_key: SecretStr | None = None
    ambient_credentials: bool = False
    usd_per_image: float | None = Field(default=None, ge=0)
