"""From the records read to the patients analysed."""

from cureport.cohort.assembly import columns_needed, select
from cureport.cohort.patients import Patients
from cureport.cohort.selection import Cohort, Selection, Step

__all__ = ["Cohort", "Patients", "Selection", "Step", "columns_needed", "select"]
