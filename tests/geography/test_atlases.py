import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from shapely import Polygon, box

from cureport.errors import InputError
from cureport.geography import county_atlas, load_atlas
from cureport.geography.counties import counties
from cureport.study.schema import Boundaries


def named_pairs(atlas):
    return {frozenset((atlas.areas[a], atlas.areas[b])) for a, b in atlas.pairs}


def listed_pairs(path):
    return set(map(frozenset, pd.read_csv(path, dtype=str).to_numpy()))


def test_louisiana_has_the_reference_neighbours(shared):
    assert named_pairs(county_atlas(["22"])) == listed_pairs(shared / "parishes" / "parish_neighbours.csv")


def test_north_west_england_has_the_fifty_listed_pairs(shared):
    atlas = load_atlas(Boundaries(boundaries=shared / "survival" / "nwengland.geojson", id="district"), ["1", "24"])
    assert named_pairs(atlas) == listed_pairs(shared / "survival" / "nwengland_adjacency.csv")
    assert atlas.areas == tuple(map(str, range(1, 25)))


def test_a_state_has_all_its_counties_whichever_have_patients():
    atlas = load_atlas(Boundaries(), ["10001.0"])
    assert atlas.names == ("Kent", "New Castle", "Sussex")
    assert atlas.pairs.tolist() == [[0, 1], [0, 2]]


def test_counties_that_meet_at_a_point_are_neighbours():
    assert frozenset(("04001", "08083")) in named_pairs(county_atlas(["4", "08"]))  # the Four Corners


def test_the_projection_keeps_areas():
    # Wyoming spans 41° to 45° N and 7° of longitude.
    exact = 6371**2 * np.radians(7) * (np.sin(np.radians(45)) - np.sin(np.radians(41)))
    assert shapely.area(county_atlas(["56"]).shapes).sum() == pytest.approx(exact, rel=0.005)


def test_the_nation_fills_its_frame_and_no_inset_overlaps():
    atlas = county_atlas(counties().index)
    west, south, east, north = shapely.total_bounds(atlas.shapes)
    assert len(atlas.areas) == 3233 and "Doña Ana, NM" in atlas.names
    assert shapely.area(atlas.shapes).sum() > 0.4 * (east - west) * (north - south)
    states = np.array([area[:2] for area in atlas.areas])
    for state in ("02", "15", "72"):
        frame = box(*shapely.total_bounds(atlas.shapes[states == state])).buffer(-1)
        assert not shapely.intersects(frame, atlas.shapes[states != state]).any()


def test_seers_old_codes_find_their_counties():
    atlas = load_atlas(Boundaries(), ["15912", "12025", "35910", "35061", "2900"])
    found = [atlas.areas[at] for at in atlas.positions(["15912", "12025", "35910", "35061", "35006", "2900"])]
    assert found == ["15003", "12086", "35910", "35910", "35910", "02900"]
    assert frozenset(("35910", "35001")) in named_pairs(atlas)


def test_a_county_not_on_the_map_is_named():
    with pytest.raises(InputError, match='"22002"'):
        load_atlas(Boundaries(), ["22001", "22002", "22003"])
    with pytest.raises(InputError, match="planning regions"):
        load_atlas(Boundaries(counties=True), ["09110"])


def test_other_codes_are_areas_without_a_map():
    atlas = load_atlas(Boundaries(), ["10", "9", "70112"])
    assert (atlas.areas, atlas.shapes, len(atlas.pairs)) == (("9", "10", "70112"), None, 0)
    with pytest.raises(InputError, match="limit is 5,000"):
        load_atlas(Boundaries(), [f"a{k}" for k in range(5001)])


def test_the_county_map_needs_no_geopandas():
    code = "import sys, cureport.geography as g; g.county_atlas(['22']); sys.exit('geopandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture
def districts():
    """1 and 2 share a side, 2 and 3 a corner; 3 crosses itself; 4 is two islands."""
    bow_tie = Polygon([(2, 1), (3, 2), (3, 1), (2, 2)])
    shapes = [box(0, 0, 1, 1), box(1, 0, 2, 1), bow_tie, box(5, 5, 6, 6), box(7, 7, 8, 8)]
    return gpd.GeoDataFrame({"ID": [1.0, 2, 3, 4, 4], "title": list("ABCDD")}, geometry=shapes)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(("name", "scale"), [("a.geojson", 1), ("a.geojson", 1e5), ("a.shp", 1), ("a.gpkg", 1)])
def test_awkward_boundaries(districts, tmp_path, name, scale):
    districts.set_geometry(districts.scale(scale, scale, origin=(0, 0))).to_file(tmp_path / name)
    atlas = load_atlas(Boundaries(boundaries=tmp_path / name, id="id", name="Title"), ["01", "2"])
    assert (atlas.areas, atlas.names) == (("1", "2", "3", "4"), ("A", "B", "C", "D"))
    assert atlas.pairs.tolist() == [[0, 1], [1, 2]]
    assert shapely.area(atlas.shapes) / atlas.shapes[0].area == pytest.approx([1, 1, 0.5, 2], rel=0.02)


@pytest.mark.parametrize("header", ["from,to\n", ""])
def test_a_neighbours_file_with_or_without_boundaries(districts, tmp_path, header):
    districts.set_crs(4326).to_file(tmp_path / "a.geojson")
    (tmp_path / "pairs.csv").write_text(header + "1,4\n3,4\n4,3\n2,\n", encoding="utf-8")
    for keys in ({}, {"boundaries": tmp_path / "a.geojson", "id": "ID"}):
        atlas = load_atlas(Boundaries(neighbours=tmp_path / "pairs.csv", **keys), ["1", "2"])
        assert (atlas.areas, atlas.pairs.tolist()) == (("1", "2", "3", "4"), [[0, 3], [2, 3]])
    with pytest.raises(InputError, match="same ids"):
        load_atlas(Boundaries(neighbours=tmp_path / "pairs.csv"), ["North", "South"])


def test_boundaries_that_cannot_serve(districts, tmp_path):
    districts.set_crs(4326).to_file(tmp_path / "a.geojson")
    districts.set_geometry(districts.centroid).set_crs(4326).to_file(tmp_path / "points.geojson")
    (tmp_path / "broken.geojson").write_text("{", encoding="utf-8")
    (tmp_path / "a.vrt").write_text("<OGRVRTDataSource></OGRVRTDataSource>", encoding="utf-8")
    for name, column, message in [
        ("a.geojson", "ID", 'not in a.geojson: "7"'),
        ("a.geojson", "titel", 'Did you mean "title"'),
        ("points.geojson", "ID", "no polygon"),
        ("broken.geojson", "ID", "cannot be read"),
        ("absent.geojson", "ID", "cannot be found"),
        ("a.vrt", "ID", "only points to other data"),
    ]:
        with pytest.raises(InputError, match=message):
            load_atlas(Boundaries(boundaries=tmp_path / name, id=column), ["1", "7"])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_link_inside_a_boundary_file_is_not_followed(districts, tmp_path, monkeypatch):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        link = {"type": "link", "properties": {"href": f"http://127.0.0.1:{server.server_port}/crs"}}
        (tmp_path / "a.geojson").write_text(json.dumps({"crs": link} | districts.to_geo_dict()), encoding="utf-8")
        try:
            atlas = load_atlas(Boundaries(boundaries=tmp_path / "a.geojson", id="title"), ["A"])
        finally:
            server.shutdown()
    assert (len(atlas.areas), requests) == (4, [])
