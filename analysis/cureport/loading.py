"""From a study to its selection: finds the files or the bundled example, and reads them once."""

from dataclasses import replace

from cureport import examples, readers
from cureport.cohort import Selection, columns_needed, select
from cureport.cohort.life_tables import read_life_table
from cureport.errors import InputError
from cureport.readers.cases import Cases
from cureport.study import Study, files


def assemble(study: Study, strict: bool = True) -> Selection:
    """Reads the study's files, or else its bundled example. Unless `strict`, what is doubted is only recorded."""
    if study.background and study.background.hazard:
        raise InputError("A report's net survival needs a life table. Under [background], give table, not hazard.")
    if absent := [path for path in files(study) if path not in study.data.path and not path.exists()]:
        names = ", ".join(f'"{path}"' for path in absent)
        raise InputError(f"The study names {names}, which cannot be found. Its paths are relative to the study file.")
    paths = study.data.path or ((examples.path_of(study.data.example),) if study.data.example else ())
    if not paths:
        raise InputError('The study names no data. Add path = "FILE" under [data], or give --data FILE.')
    # In these, words among numbers are declared, and no slip of the keyboard.
    declared = map(study.variable, study.variables)
    worded = [each.source for each in declared if each.source and (each.missing or (each.is_category and not each.cut))]
    table = read_life_table(study.background) if study.background else None
    required, optional = columns_needed(study, table)
    if study.background and not study.data.is_plain:  # a registry's file
        optional += ["age_span", "site_detail"]
    cases = readers.read_cases(study.data.but(path=paths), required, optional, worded)
    origin = examples.origin_of(paths)
    if study.is_bundled and not origin.public:  # the example's registry did not write this report
        study = study.but(report=study.report.but(registry=None, citation=None))
    data = study.data.but(synthetic=study.data.synthetic or origin.synthetic, source=study.data.source or origin.source)
    selection = select(study.but(data=data), cases, table, origin.public, strict and not origin.stand_in)
    if selection.min_cell > 1:
        refuse_file_a_patient(cases)
    if not selection.event:
        unnamed = 'The study does not say what the event is. Set event_label under [data], such as "relapse".'
        selection = replace(selection, remarks=(*selection.remarks, unnamed))
    return selection


def refuse_file_a_patient(cases: Cases) -> None:
    if (cases.recorded.file.value_counts() <= 3).sum() > 10:
        raise InputError(
            "Many of the data files hold just one patient or so. Outputs give each file's name and checksum, which "
            "could identify them. Join the files into one."
        )
