import geopandas as gpd
import pytest
import shapely

from cureport.errors import InputError
from cureport.geography import load_atlas
from cureport.study.schema import Boundaries

# Areas 1 to 4 in a row, and the island 5.
LISTS = "1 1\n2\n2 2\n1 3\n3 2\n2 4\n4 1\n3\n5 0\n\n"
FILES = {
    "old.gal": "5\n" + LISTS,
    "new.gal": "0 5 map.shp ID\r\n" + LISTS.replace("\n", "\r\n"),
    "map.adj": "5\n1 1 2\n2 2 1 3\n3 2 2 4\n4 1 3\n5 0\n",
    "from_zero.graph": "5\n0 1 1\n1 2 0 2\n2 2 1 3\n3 1 2\n4 0\n",
    "bugs.txt": "list( num = c(1, 2, 2, 1, 0\n),\nadj = c(\n2, # first\n1, 3,\n2, 4,\n3),\nsumNumNeigh = 6)",
    "dput.R": "list(adj = c(2L, 1L, 3L, 2L, 4L, 3L), weights = c(1, 1, 1, 1, 1, 1), num = c(1L, 2L, 2L, 1L, 0L))",
    "map.gwt": "0 5 map ID\n1 2 0.5\n2 3 0.5\n3 4 0.5\n",
    "more.csv": "row,name,from,km,to\n1,A,1,2.5,2\n2,B,3,1,2\n3,C,4,7,3\n4,D,2,2.5,1\n5,E,3,7,4\n6,F,2,1,3\n",
    "wide_digits.csv": "a,b\n1,2\n\uff12,3\n3,4\n",
    "pasted.txt": "a\u00a0\u00a0b\n1  2\n2  3\n3  4\n",
    "long.csv": "a,b,weight\n" + "".join(f"{a},{b},{int(abs(a - b) == 1)}\n" for a in range(1, 5) for b in range(1, 5)),
}


def links(atlas):
    return {"".join(sorted(atlas.areas[k] for k in pair)) for pair in atlas.pairs}


def atlas_of(folder, name, areas="12345", text=None, **keys):
    (folder / name).write_bytes((text or FILES[name]).encode())
    return load_atlas(Boundaries(neighbours=folder / name, **keys), list(areas))


@pytest.mark.parametrize("name", FILES)
def test_each_format(tmp_path, name):
    assert links(atlas_of(tmp_path, name, "1234")) == {"12", "23", "34"}


@pytest.mark.parametrize(
    ("ids", "places", "expected"),
    [
        ("ecdba", [0, 1, 2, 3, 9], {"ce", "cd", "bd"}),
        ("53421", [0, 1, 2, 3, 9], {"35", "34", "24"}),  # its numbers count the features
        ("53421", [9, 2, 3, 1, 0], {"12", "23", "34"}),  # its numbers are the ids
    ],
)
def test_a_numbered_graph_follows_the_boundaries(tmp_path, ids, places, expected):
    shapes = [shapely.box(x, 0, x + 1, 1) for x in places]
    gpd.GeoDataFrame({"code": list(ids)}, geometry=shapes, crs=3857).to_file(tmp_path / "map.gpkg")
    assert links(atlas_of(tmp_path, "map.adj", ids, boundaries=tmp_path / "map.gpkg", id="code")) == expected


@pytest.mark.parametrize(
    ("name", "text", "areas", "message"),
    [
        ("map.adj", FILES["map.adj"][:-8], "12", "ends too soon"),
        ("map.adj", FILES["map.adj"] + "6 0\n", "12", "does not list 5 different areas"),
        ("map.adj", FILES["map.adj"].replace("4 1 3", "4 1 7"), "12", "no entry of its own"),
        ("map.adj", None, "1236", "numbers the areas in order"),
        ("bugs.txt", FILES["bugs.txt"].replace("1, 0", "1, 1"), "12", "does not add up"),
    ],
)
def test_a_broken_graph_is_refused(tmp_path, name, text, areas, message):
    with pytest.raises(InputError, match=message):
        atlas_of(tmp_path, name, areas, text)


def test_old_county_codes_are_mapped_or_left_off():
    old = ["02231", "02232", "02280", "06006", "08910", "30113", "51910", "51918"]
    atlas = load_atlas(Boundaries(), ["02201", "02020", *old])
    assert atlas.names[atlas.positions(["02201"])[0]].startswith("Prince of Wales")
    assert set(atlas.positions(old)) == {-1}


def test_connecticuts_regions_are_named_only_where_a_map_is_needed():
    assert load_atlas(Boundaries(), ["09110", "09120"]).areas == ("09110", "09120")
    with pytest.raises(InputError, match=r'"09110", "09120".*planning regions'):
        load_atlas(Boundaries(), ["09110", "09120"], needs_map=True)
    with pytest.raises(InputError) as error:
        load_atlas(Boundaries(), ["02020", "02090", "02777"])
    assert "Connecticut" not in str(error.value)
