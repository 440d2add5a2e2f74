"""Remakes the files in this folder from the packages that README.md names.

python data/make.py counties PATH/cb_2016_us_county_500k.shp
python data/make.py life-table PATH/Rscript
python data/make.py breast PATH/gbsg2.csv
"""

import io
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from cureport.geography.boundaries import touching

HERE = Path(__file__).resolve().parent
STATES = (
    "01AL 02AK 04AZ 05AR 06CA 08CO 09CT 10DE 11DC 12FL 13GA 15HI 16ID 17IL 18IN 19IA 20KS 21KY 22LA 23ME 24MD 25MA "
    "26MI 27MN 28MS 29MO 30MT 31NE 32NV 33NH 34NJ 35NM 36NY 37NC 38ND 39OH 40OK 41OR 42PA 44RI 45SC 46SD 47TN 48TX "
    "49UT 50VT 51VA 53WA 54WV 55WI 56WY 60AS 66GU 69MP 72PR 78VI"
)
RATES = """
cells <- function(rates) as.data.frame(as.table(array(unclass(rates), dim(rates), dimnames(rates))))
both <- rbind(cells(survival::survexp.usr), cbind(cells(survival::survexp.us), race = "all"))
write.csv(both, row.names = FALSE)
"""


def counties(shapefile: str) -> None:
    frame = gpd.read_file(shapefile, encoding="utf-8").sort_values("GEOID", ignore_index=True)
    shapes, codes = frame.geometry.to_numpy().copy(), frame["GEOID"].to_numpy()
    pairs = touching(shapes)
    # Honolulu County's uninhabited atolls stretch for 2,000 km, and would shrink the rest of Hawaii to dots.
    shapes[codes == "15003"] = shapely.clip_by_rect(shapes[codes == "15003"], -161, 18, -154, 23)
    # Simplified as a whole, so that neighbours keep their common borders; then rounded to about 100 m.
    simple = shapely.set_precision(shapely.coverage_simplify(shapes, 0.01), 2**-10)
    table = {
        "code": codes,
        "name": frame["NAME"] + frame["LSAD"].map({"25": " city"}).fillna(""),
        "state": frame["STATEFP"].map({state[:2]: state[2:] for state in STATES.split()}),
        "neighbours": [list(codes[pairs[pairs[:, 0] == row, 1]]) for row in frame.index],
        "shape": shapely.to_wkb(simple),
    }
    pd.DataFrame(table).to_parquet(HERE / "us_counties.parquet", compression="zstd", compression_level=19)


def life_table(rscript: str) -> None:
    printed = subprocess.run([rscript, "-"], input=RATES, capture_output=True, encoding="utf-8", check=True).stdout
    frame = pd.read_csv(io.StringIO(printed)).rename(columns={"Freq": "hazard_per_day"})
    frame = frame.assign(sex=frame["sex"].str.capitalize(), race=frame["race"].str.capitalize())
    keys = ["sex", "race", "year", "age"]
    frame.sort_values(keys)[[*keys, "hazard_per_day"]].to_csv(
        HERE / "us_life_table.csv.gz", index=False, float_format="%.5g", compression={"method": "gzip", "mtime": 0}
    )


def breast(csv: str) -> None:
    names = {"horTh": "hormone_therapy", "menostat": "menopause", "tsize": "size_mm", "tgrade": "grade"}
    names |= {"pnodes": "nodes", "progrec": "progesterone", "estrec": "oestrogen", "time": "days", "cens": "event"}
    frame = pd.read_csv(csv).rename(columns=names)
    nodal_stage = 1 + (frame["nodes"] >= 1).astype(int) + (frame["nodes"] >= 4)
    grade = frame["grade"].map({"I": 1, "II": 2, "III": 3})
    frame["nottingham_index"] = (0.2 * frame["size_mm"] / 10 + nodal_stage + grade).round(2)
    frame.to_csv(HERE / "german_breast_cancer.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    {"counties": counties, "life-table": life_table, "breast": breast}[sys.argv[1]](sys.argv[2])
