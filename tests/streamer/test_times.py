from datetime import UTC, datetime

from streamer.times import hour_of


def test_any_time_in_a_message_has_an_hour():
    """This one lies before the first that Python can hold in UTC."""
    first = hour_of(datetime(1, 1, 1, tzinfo=UTC))
    assert hour_of(datetime.fromisoformat("0001-01-01T00:00+05:00")) == first - 5
