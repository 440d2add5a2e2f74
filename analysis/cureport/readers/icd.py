"""ICD-10 and ICD-O codes: prefixes, ranges and site groups."""

import re
from functools import cache

from cureport.readers.sites import span

# Each system's codes, as a category and its further digits. A morphology's fifth digit is its behaviour.
SYSTEMS = (r"([CD]\d\d)(?:[. ]?(\d{1,3})|\.?[X-])?", r"M?-?([89]\d{3})(?:/?(\d))?")
DESCRIPTION = r"(?:(?:[:,]| ?- ?| )\s*\D{3}.*)?"
# ICD-10's categories, without their C. Where a registry's site group is nearly the same, it lends its name.
GROUPS = {
    "Oral Cavity and Pharynx": "0-14",
    "Esophagus": "15",
    "Stomach": "16",
    "Small Intestine": "17",
    "Colon and Rectum": "18-20",
    "Anus, Anal Canal and Anorectum": "21",
    "Liver and Intrahepatic Bile Duct": "22",
    "Gallbladder": "23",
    "Other Biliary": "24",
    "Pancreas": "25",
    "Other Digestive Organs": "26",
    "Nose, Nasal Cavity and Middle Ear": "30-31",
    "Larynx": "32",
    "Lung and Bronchus": "33-34",
    "Heart, Mediastinum, Pleura and Other Respiratory Organs": "38-39",
    "Bones and Joints": "40-41",
    "Melanoma of the Skin": "43",
    "Non-Melanoma Skin": "44",
    "Mesothelioma": "45",
    "Kaposi Sarcoma": "46",
    "Soft Tissue": "47 49",
    "Peritoneum and Retroperitoneum": "48",
    "Breast": "50",
    "Vulva": "51",
    "Vagina": "52",
    "Cervix Uteri": "53",
    "Corpus and Uterus, NOS": "54-55",
    "Ovary": "56",
    "Other Female Genital Organs": "57-58",
    "Penis": "60",
    "Prostate": "61",
    "Testis": "62",
    "Other Male Genital Organs": "63",
    "Kidney and Renal Pelvis": "64-65",
    "Ureter": "66",
    "Urinary Bladder": "67",
    "Other Urinary Organs": "68",
    "Eye and Orbit": "69",
    "Brain and Other Nervous System": "70-72",
    "Thyroid": "73",
    "Other Endocrine including Thymus": "37 74-75",
    "Hodgkin Lymphoma": "81",
    "Non-Hodgkin Lymphoma": "82-86 88",
    "Myeloma": "90",
    "Leukemia": "91-95",
    "Miscellaneous": "76-80 96-97",
}


def code_of(label: str) -> str | None:
    """A value of the file as C189 or 81403, or None if it is no code."""
    found = (re.fullmatch(system + DESCRIPTION, label.strip(), re.IGNORECASE) for system in SYSTEMS)
    return next(("".join(each.groups("")).upper() for each in found if each), None)


@cache
def limits_of(text: str) -> tuple[str, str] | None:
    """The first and last prefix of a study's C18, C18-C20, C18-20 or 8720-8790."""
    if ends := re.fullmatch(r"(([CD]?)[\d./]+)\s*[-–]\s*([CD]?)([\d./]+)", text.strip().upper()):
        first, last = code_of(ends[1]), code_of((ends[3] or ends[2]) + ends[4])
    else:
        first = last = code_of(text) if not re.search(r"\D{3}", text) else None
    return (first, last) if first and last else None


def covers(text: str, label: str) -> bool:
    if not (limits := limits_of(text)) or not (code := code_of(label)):
        return False
    first, last = limits
    # A bare C20 could lie on either side of a range that ends at C20.5.
    return first <= code and code.ljust(len(last), "9")[: len(last)] <= last


def breadth(text: str) -> int:
    """About how many codes a prefix or a range takes in. Where two overlap, the narrower counts."""
    first, last = limits_of(text) or ("0", "0")
    return int(last.ljust(6, "9"), 16) - int(first.ljust(6, "0"), 16)


def is_topography(label: str) -> bool:
    return (code_of(label) or "").startswith(("C", "D"))


def first_code(group: str) -> str:
    """A code of this site group. Any other text is returned as it is."""
    return f"C{span(GROUPS[group])[0]:02}" if group in GROUPS else group


def site_group(label: str) -> str | None:
    """None for what is no malignant neoplasm."""
    if not (code := code_of(label)) or code[0] != "C":
        return None
    return next((name for name, categories in GROUPS.items() if int(code[1:3]) in span(categories)), None)
