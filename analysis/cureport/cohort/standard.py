"""Which age standard a stratum takes."""

import numpy as np

from cureport.cohort.icss import STANDARDS, AgeStandard, in_common, standard_for
from cureport.cohort.variables import Variables, levels_held
from cureport.readers import icd
from cureport.study.schema import Standard, Study


def age_standard(
    study: Study, keys: dict[str, str], variables: Variables, rows: np.ndarray
) -> tuple[AgeStandard | None, tuple[str, ...]]:
    """The study's standard or the site's, and a question for the analyst if neither is known."""
    if not (study.background and study.background.table):
        return None, ()
    if named := study.background.icss:
        return STANDARDS[named], ()
    column = next((name for name in ("site_detail", "site") if variables.holds(name)), None)
    sites = levels_held(variables[column].iloc[rows]) if column else [", ".join(keys.values())] if keys else []
    found = {site: standard_for(site) for site in sites}
    if found and None not in found.values():
        return STANDARDS[in_common(filter(None, found.values()))], ()
    if coded := standard_of_codes(variables, rows):
        return STANDARDS[coded], ()
    strange = [site for site, standard in found.items() if standard is None and column]
    doubt = f'The site "{strange[0]}" is not recognised' if strange else "The data name no site"
    place = "in its [[strata.setting]], or under [background]" if keys else "under [background]"
    question = (
        f"{doubt}, so ages are weighted by ICSS 1, which suits most cancers. Is that right? Set icss {place}: 2 for "
        "melanoma, cervix, thyroid, brain, bone, soft tissue or nasopharynx; 3 for testis, Hodgkin lymphoma or acute "
        'lymphocytic leukaemia; "prostate"; or 1.'
    )
    return STANDARDS[1], (question,) if len(rows) else ()


def standard_of_codes(variables: Variables, rows: np.ndarray) -> Standard | None:
    """By the patients' ICD-10 codes, if the study reads a column of them."""
    for _, column in variables.cases.variables.select_dtypes("category").items():
        held = levels_held(column.iloc[rows])
        if held and all(map(icd.is_topography, held)):
            return in_common(standard_for((icd.code_of(label) or "")[:4]) or 1 for label in held)
    return None
