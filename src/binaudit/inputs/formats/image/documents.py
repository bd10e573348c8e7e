"""The JSON documents of an image, as far as binaudit needs them. Go writes `null` for empty."""

from typing import Any, TypeVar

from pydantic import BaseModel, Field, RootModel, ValidationError, model_validator

from binaudit.errors import InputError

D = TypeVar("D", bound=BaseModel)


class _Document(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class Platform(_Document):
    os: str = ""
    architecture: str = ""
    variant: str = ""

    @property
    def machine(self) -> str:
        return "/".join(filter(None, (self.architecture, self.variant)))

    @property
    def label(self) -> str:
        return "/".join(filter(None, (self.os or "linux", self.machine)))


class Descriptor(_Document):
    digest: str = Field(pattern=r"^(sha256|sha512):[0-9a-f]+$")
    media_type: str = Field("", alias="mediaType")
    annotations: dict[str, str] = {}
    platform: Platform | None = None

    @property
    def path(self) -> str:
        return f"blobs/{self.digest.replace(':', '/')}"


class Manifest(_Document):
    """Or an index of manifests."""

    manifests: list[Descriptor] = []
    config: Descriptor | None = None
    layers: list[Descriptor] = []


class Start(_Document):
    environment: list[str] = Field([], alias="Env")
    entrypoint: list[str] = Field([], alias="Entrypoint")
    command: list[str] = Field([], alias="Cmd")
    working_directory: str = Field("", alias="WorkingDir")
    user: str = Field("", alias="User")


class RootFs(_Document):
    diff_ids: list[str] = []


class Config(Platform):
    start: Start = Field(default_factory=Start.model_construct, alias="config")
    rootfs: RootFs = RootFs()


class Saved(_Document):
    """One image in the `manifest.json` of `docker save`."""

    config: str = Field(alias="Config")
    tags: list[str] = Field([], alias="RepoTags")
    layers: list[str] = Field([], alias="Layers")


SavedList = RootModel[list[Saved] | None]


def parse(kind: type[D], data: bytes, what: str) -> D:
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = f"{place}: {first['msg']}" if place else first["msg"]
        raise InputError(f"corrupt: {what} cannot be read ({problem})") from None
