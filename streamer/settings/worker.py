"""How the daemon shares out its work, and what it does besides forecasting."""

from pydantic import Field, PositiveFloat

from streamer.settings.section import Location, Section


class WorkerSettings(Section):
    shard_size: int = Field(500, ge=1)  # stations; fixed when the state is first made
    lease_seconds: float = Field(10, ge=1)
    stall_seconds: PositiveFloat = 120
    archive_minutes: PositiveFloat = 60
    output_megabytes: PositiveFloat = 256  # kept of each output topic (in Kafka, of each partition)
    retrain_days: PositiveFloat | None = None


class Watch(Section):
    folder: Location
    model: str
    pattern: str = "**/*"
    settle_seconds: PositiveFloat = 60  # how long the folder must stay unchanged


class RunSettings(Section):
    folders: list[Location] = []  # the only places that a notification may point at, beside those watched
    watch: list[Watch] = []
    retry_minutes: PositiveFloat = 30
