import json

import pytest
from click.testing import CliRunner

from streamer.commands import main


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        (tmp_path / "a.csv").write_text(text)
        return CliRunner().invoke(main, ["read", "a.csv", *options], catch_exceptions=False)

    return run


def test_records_go_to_standard_output_and_dropped_values_are_counted(read):
    result = read(
        "station,time,visibility_km,pm25_ugm3\n007,2026-03-07 12:00,0.4,-999\n",
        "--timezone",
        "America/Denver",
    )
    assert (
        result.stdout
        == '{"kind":"observation","station":"007","time":"2026-03-07T19:00:00Z","visibility_m":400.0}\n'
    )
    assert (result.stderr, result.exit_code) == ("pm25_ugm3: 1 dropped (sentinel)\n", 0)


def test_a_refused_row_is_named_and_sets_the_status(read):
    result = read("station,time,visibility_m\nA,soon,1\nA,2024-03-01,2\n")
    assert json.loads(result.stdout)["visibility_m"] == 2
    assert result.stderr.startswith("a.csv:2: time 'soon'")
    assert result.exit_code == 1


def test_options_add_to_the_settings(read, tmp_path):
    (tmp_path / "hazecast.toml").write_text(
        '[reading]\nday_first = true\n[reading.columns]\nSicht = "visibility_km"\n'
    )
    text = "station,time,Sicht\nA,03/04/2024,2\n"
    assert json.loads(read(text).stdout)["time"] == "2024-04-03T00:00:00Z"
    assert json.loads(read(text, "--month-first").stdout)["time"] == "2024-03-04T00:00:00Z"


def test_an_unknown_zone_is_a_usage_error(read):
    result = read("", "--timezone", "Mars/Olympus")
    assert "'Mars/Olympus' is no time zone" in result.stderr
    assert result.exit_code == 2


def test_a_broken_grid_is_refused_and_other_files_are_still_read(read, tmp_path):
    (tmp_path / "stations.csv").write_text("station,latitude,longitude\nA,1,1\n")
    (tmp_path / "run.grib2").write_bytes(b"GRIB\0\0\0\x02" + (5000).to_bytes(8))
    result = read("station,time,visibility_m\nA,2024-03-01,2\n", "run.grib2")
    assert json.loads(result.stdout)["visibility_m"] == 2
    assert "run.grib2" in result.stderr
    assert result.exit_code == 1
