import gzip

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.readers import stations as station_list
from streamer.readers.archive import join_parts, read_archive, write_part, write_stations
from streamer.readers.canonical import canonical
from streamer.readers.files import read_files
from streamer.readers.records import Reading
from streamer.readers.stations import read_stations
from streamer.settings.reading import DEFAULTS, ReadingSettings
from tests.streamer.readers.reading import column, records, refusals
from tests.support import shared

HEADER = "station,latitude,longitude\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "stations.csv").write_text(HEADER + "007,51.5,-0.5\n")
    return tmp_path


def reports(**values):
    return canonical(pd.DataFrame({"station": ["007"], "time": ["2024-03-02"], **values}), "test")


def test_files_and_parts_are_joined_and_split_by_kind(folder):
    text = "station,time,visibility_km,pm25_ugm3\n007,2024-03-01,1,12\n"
    text += "7,2024-03-01,2,\n7,2024-03-02,2,\n007,x,3,\n"
    (folder / "observations.csv.gz").write_bytes(gzip.compress(text.encode()))
    write_part(folder, "day", reports(visibility_m=1))
    write_part(folder, "day", reports(visibility_m=500, corrected=True, aod_550=0.2))
    (folder / "observations" / ".half-written.parquet").write_bytes(b"PAR1")
    network, reading = read_archive(folder)
    assert network.ids == ["007"]
    assert reading.tables["observation"]["visibility_m"].tolist() == [1000, 500]
    assert reading.tables["observation"]["corrected"].tolist() == [False, True]
    assert reading.tables["pollutant"]["pm25_ugm3"].tolist() == [12]
    assert reading.tables["aod"]["aod_550"].tolist() == [0.2]
    assert [refusal.line for refusal in reading.refused] == [3, 5]
    assert "'7' is not in the station list; its 2 rows" in refusals(reading)[0]


def test_tables_can_be_written_to(folder):
    (folder / "aod.csv").write_text("station,time,aod_550\n007,2024-03-01,0.5\n")
    table = read_archive(folder).reading.tables["aod"]
    table.loc[0, "aod_550"] = 1
    assert table["aod_550"].tolist() == [1]


def test_settings_for_a_users_files_leave_our_parts_alone(folder):
    written = reports(temperature_c=5.0)
    write_part(folder, "day", written)
    settings = ReadingSettings(timezone="Asia/Tokyo", columns={"temperature_c": "temperature_f"})
    assert records(read_archive(folder, settings).reading) == records(written)


def test_a_failed_write_leaves_the_old_part(folder, monkeypatch):
    write_part(folder, "day", reports(visibility_m=1))

    def full_disk(table, path, **options):
        path.write_bytes(b"PAR1")
        raise OSError("no space left")

    monkeypatch.setattr(pq, "write_table", full_disk)
    with pytest.raises(OSError, match="no space"):
        write_part(folder, "day", reports(visibility_m=2))
    assert [path.name for path in (folder / "observations").iterdir()] == ["day.parquet"]
    assert column(read_archive(folder).reading, "visibility_m") == [1]


@pytest.mark.parametrize("name", ["../day", ".day", ""])
def test_a_part_stays_in_its_folder_and_in_sight(folder, name):
    with pytest.raises(HazecastError, match="plain file name"):
        write_part(folder, name, reports(visibility_m=1))


def test_a_part_of_a_later_format_is_an_error(folder):
    pq.write_table(pa.table({"a": [1]}, metadata={"hazecast.format": "2"}), folder / "nwp.parquet")
    with pytest.raises(HazecastError, match="newer hazecast"):
        read_archive(folder)


def test_a_folder_without_stations_is_no_archive(tmp_path):
    with pytest.raises(HazecastError, match=r"no stations\.csv"):
        read_archive(tmp_path)


def test_stations_survive_writing_and_names_stay_text(tmp_path):
    listed = [
        Station("007", 51.5, -0.5, '=HYPERLINK("x", "y")', 25, 10_000, 0.001, 0, 80),
        Station("NA", 0, 0),
    ]
    write_stations(tmp_path / "s.csv", [*listed, Station("old", 1, 1, retired=True)])
    assert read_stations(tmp_path / "s.csv") == listed
    assert '" =HYPERLINK' in (tmp_path / "s.csv").read_text()


def test_stations_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "s.csv").write_text("Sites\nICAO;Lat;Lon;Elevation (ft)\n;;;\nKSFO;37,619;237,625;10\n")
    assert read_stations(tmp_path / "s.csv") == [Station("KSFO", 37.619, -122.375, elevation_m=3.048)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "A,1,1\nA,2,2", ":3: station 'A' is listed twice"),
        (HEADER + "A,116.4,39.9", ":2: latitude '116.4' is not from -90 to 90"),
        (HEADER + "A,1,", ":2: longitude is empty"),
        (HEADER + "A,1,2W", ":2: longitude '2W' is not a number$"),
        (HEADER + "A,1,1\nB,1,1\nC,1,1", "lists 3 stations"),
        (HEADER, "lists 0 stations"),
        ("station,latitude\nA,1", "no column is named longitude"),
        ("station,lat,lon,visibility_max_m\nA,1,1,10", "visibility_max_m '10' is not from 100"),
    ],
)
def test_faults_in_a_station_list(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(station_list, "MAX_STATIONS", 2)
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(HazecastError, match=cause):
        read_stations(tmp_path / "s.csv")


def test_every_metar_of_santiago_is_read():
    reading = read_archive(shared("archives/santiago")).reading
    table = reading.tables["observation"]
    assert (len(table), reading.refused) == (107_556, [])
    assert table["visibility_m"].isna().sum() == 3  # garbled, as in 99999 and 1800-RA


@pytest.mark.parametrize("name", ["atlantic", "hanoi", "korea", "north-china", "pamplona"])
def test_real_archives_load_whole(name):
    folder = shared(f"archives/{name}")
    reading = read_archive(folder).reading
    assert not reading.refused
    lines = sum(gzip.decompress(path.read_bytes()).count(b"\n") - 1 for path in folder.glob("*.csv.gz"))
    assert sum(map(len, reading.tables.values())) == lines


@pytest.mark.parametrize(
    ("name", "station", "metres"),
    [
        ("metar/collective.txt", "KSPS", 16_093),
        ("metar/kawn.txt", "LFBA", 10_000),
        ("iem-asos/VOHY_2014_all_columns.tsv", "VOHY", 3000),
    ],
)
def test_real_metar_files(name, station, metres):
    reading = read_files([shared(f"formats/{name}")], None, DEFAULTS)
    assert all("QQQ" in refusal.cause for refusal in reading.refused)  # faulty on purpose
    assert (column(reading, "station")[0], column(reading, "visibility_m")[0]) == (station, metres)


def test_joining_parts_keeps_every_record_and_the_lists_add_up(tmp_path):
    write_stations(tmp_path / "stations.csv", [Station("A", 1, 2)])
    write_stations(tmp_path / "stations" / "live.csv", [Station("B", 3, 4)])
    time = pd.Timestamp("2024-01-01", tz="UTC")
    for name, station, variable in (
        ("day-1", "A", "visibility_m"),
        ("day-2", "B", "temperature_c"),
        ("own", "A", "wind_speed_ms"),
    ):
        write_part(
            tmp_path,
            name,
            Reading({"observation": pd.DataFrame({"station": [station], "time": time, variable: 5.0})}),
        )
    before = read_archive(tmp_path).reading.tables["observation"]
    join_parts(tmp_path, "day")
    assert sorted(path.stem for path in (tmp_path / "observations").iterdir()) == ["day-1", "own"]
    pd.testing.assert_frame_equal(
        read_archive(tmp_path).reading.tables["observation"], before, check_like=True
    )
    assert len(before) == 3
